// SPDX-License-Identifier: MIT
#include "hw/checker/suspects.h"

#include <utility>

namespace pinfold {

bool Suspects::has(const Entry& entry) const {
  return std::ranges::any_of(all_, [&](const Suspect& each) { return each.is_of(entry); });
}

void Suspects::add(const Entry& entry, Leak leak) {
  if (all_.size() < kMost) all_.push_back({std::move(leak), entry.root, entry.stale->changes});
}

void Suspects::note_request(const Thread* changer) {
  for (Suspect& each : all_) each.requested |= each.is_by(changer);
}

void Suspects::note_invalidation(const Invalidation& what, const Issuer& issuer) {
  std::erase_if(all_, [&](const Suspect& each) {
    if (what.last_level && each.leak.source == Leak::Source::WalkCache) return false;
    const Translation& cached = each.leak.cached;
    if (each.requested && issuer.core == each.leak.core && what.removes(cached)) return true;
    if (each.process_ended && !what.broadcast) return false;
    if ((issuer.incidental || each.process_ended) && !each.is_by(issuer.thread)) return false;

    if ((what.broadcast || issuer.core == each.leak.core) && what.removes(cached)) return true;
    // Another core may know the address space by another ASID.
    return !what.broadcast && issuer.core != each.leak.core && !cached.global &&
           issuer.root == each.root && (!what.by_page() || cached.covers(what.address));
  });
}

std::vector<Leak> Suspects::convict(std::optional<Phys> ended) {
  std::vector<Leak> leaks;
  for (Suspect& each : std::exchange(all_, {})) {
    each.process_ended |= !ended || (each.root == *ended && !each.leak.cached.global);
    if (each.process_ended && std::ranges::none_of(each.changes, &Change::thread_at_work)) {
      leaks.push_back(std::move(each.leak));
    } else {
      all_.push_back(std::move(each));
    }
  }
  return leaks;
}

}  // namespace pinfold
