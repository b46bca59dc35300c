// SPDX-License-Identifier: MIT
#include "hw/checker/shadow.h"

#include <utility>

namespace pinfold {

Entry* Shadow::find(unsigned core, Virt address, Asid asid) {
  Entry* found = nullptr;
  sweep_pages_at(address, [&](Entry& entry) {
    if (entry.core == core && entry.cached.serves(asid) && entry.cached.covers(address)) {
      found = &entry;
    }
    return false;
  });
  return found;
}

Entry& Shadow::insert(Entry entry) {
  renew(entry);
  entry.first_born = entry.born;
  if (entry.in_walk_cache) return walk_caches_.emplace_back(std::move(entry));

  if (entries_.size() >= next_sweep_) {
    std::erase_if(entries_, [&](const auto& each) { return flushed(each.second); });
    next_sweep_ = 2 * entries_.size() + 1024;
  }
  size_shifts_ |= std::uint64_t{1} << entry.cached.size_shift;
  return entries_.emplace(raw(entry.cached.page), std::move(entry))->second;
}

bool Shadow::change_root(unsigned core, Asid asid, Phys root) {
  Use& use = use_of(core, asid);
  return std::exchange(use.root, root) != root && !flushed_since(use.last_birth, core, asid);
}

void Shadow::forget_page(unsigned core, const Invalidation& page) {
  const auto serves = [&](const Entry& entry) {
    return entry.core == core && page.removes(entry.cached);
  };
  walk_caches_.remove_if(serves);
  sweep_pages_at(page.address, serves);
}

void Shadow::invalidate(std::uint32_t cores, const Invalidation& what, std::uint64_t time) {
  using enum Invalidation::Scope;
  const auto removes = [&](const Entry& entry, const Invalidation& which) {
    return cores >> entry.core & 1 && entry.born <= time && which.removes(entry.cached);
  };

  Invalidation of_walks = what;
  if (what.scope == Page && pages_clear_walk_cache_) of_walks.scope = Asid;
  if (!what.last_level) {
    walk_caches_.remove_if([&](const Entry& entry) { return removes(entry, of_walks); });
  }

  if (what.by_page()) {
    return sweep_pages_at(what.address, [&](const Entry& entry) { return removes(entry, what); });
  }
  for (auto rest = cores; rest; rest &= rest - 1) {
    const unsigned core = std::countr_zero(rest);
    Flushes& last = flushes_[core];
    auto& stamp = what.scope == Asid ? use_of(core, what.asid).last_flush : last.of_all_asids;
    stamp = std::max(stamp, time);
    if (what.scope == Everything) last.of_global = std::max(last.of_global, time);
  }
}

}  // namespace pinfold
