// SPDX-License-Identifier: MIT
#include "hw/shadow.h"

#include <utility>

namespace pinfold {

Shadow::Entry* Shadow::find(unsigned core, Virt address, Asid asid) {
  Entry* found = nullptr;
  sweep_pages_at(address, [&](Entry& entry) {
    if (entry.core == core && entry.cached.asid == asid && entry.cached.covers(address)) {
      found = &entry;
    }
    return false;
  });
  return found;
}

Shadow::Entry& Shadow::insert(Entry entry) {
  entry.born = uses_[entry.core][entry.cached.asid].last_birth = ++births_;
  size_shifts_ |= std::uint64_t{1} << entry.cached.size_shift;
  return entries_.emplace(raw(entry.cached.page), std::move(entry))->second;
}

bool Shadow::change_root(unsigned core, Asid asid, Phys root) {
  Use& use = uses_[core][asid];
  return std::exchange(use.root, root) != root && !flushes_[core].since(use.last_birth, asid);
}

// No entry is global, so the scopes that differ only in sparing those are alike here.
void Shadow::invalidate(std::uint32_t cores, const Invalidation& what) {
  if (what.by_page()) {
    return sweep_pages_at(what.address, [&](const Entry& entry) {
      return cores >> entry.core & 1 && what.removes(entry.cached);
    });
  }
  for (; cores; cores &= cores - 1) {
    Flushes& last = flushes_[std::countr_zero(cores)];
    (what.scope == Invalidation::Scope::Asid ? last.of_asid[what.asid] : last.of_all) = births_;
  }
}

}  // namespace pinfold
