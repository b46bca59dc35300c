// SPDX-License-Identifier: MIT
#include "hw/checker/history.h"

namespace pinfold {
namespace {

using Reason = History::Miss::Reason;

constexpr std::size_t kMostMisses = 8;

// None if it is aimed well.
std::optional<Reason> fault_of(const History::Issued& issued, unsigned core,
                               const Translation& entry, bool in_walk_cache) {
  const Invalidation& what = issued.what;
  if (!what.broadcast && issued.core != core) return Reason::OtherCore;
  if (what.last_level && in_walk_cache) return Reason::LastLevel;
  if (what.removes(entry)) return std::nullopt;
  if (what.by_page() && !entry.covers(what.address)) return Reason::OtherPage;
  return entry.global ? Reason::SparesGlobal : Reason::OtherAsid;
}

}  // namespace

std::vector<History::Miss> History::explain(const Change& change, unsigned core,
                                            const Translation& entry, bool in_walk_cache) const {
  std::vector<Miss> misses;
  const std::uint64_t first = count_ - std::min<std::uint64_t>(count_, ring_.size());
  for (std::uint64_t index = first; index < count_ && misses.size() < kMostMisses; ++index) {
    const Issued& issued = ring_[index % ring_.size()];
    const auto fault = fault_of(issued, core, entry, in_walk_cache);
    if (issued.time > change.time) {
      misses.push_back({issued, fault.value_or(Reason::NotCompleted)});
    } else if (!fault && issued.time == change.time && issued.thread == change.thread.get()) {
      misses.push_back({issued, Reason::TooEarly});
    }
  }
  return misses;
}

}  // namespace pinfold
