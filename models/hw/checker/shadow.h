// SPDX-License-Identifier: MIT
#pragma once

#include <list>
#include <map>

#include "hw/checker/entry.h"
#include "hw/zeroed_array.h"

namespace pinfold {

// The TLBs and walk caches that the architecture allows at worst: they keep each entry until it is
// invalidated, however many there are. A core may fill its walk cache at any time, so only those
// of its entries are listed that have become stale.
class Shadow {
 public:
  Shadow(unsigned cores, const TableFormat& format)
      : pages_clear_walk_cache_(format.pages_clear_walk_cache),
        flushes_(cores),
        uses_(std::size_t{cores} << format.asid_bits) {}

  // In the TLB. Null for a miss.
  Entry* find(unsigned core, Virt address, Asid asid);
  // This may erase entries that have been flushed.
  Entry& insert(Entry entry);
  // Removes what was born up to `time`. `cores` has a bit for each.
  void invalidate(std::uint32_t cores, const Invalidation& what, std::uint64_t time);
  // As a fault does, this removes only the entries that serve the one page.
  void forget_page(unsigned core, const Invalidation& page);

  // Each entry's birth moves this on.
  std::uint64_t now() const { return births_; }
  // The core has loaded the entry anew.
  void renew(Entry& entry) {
    entry.born = use_of(entry.core, entry.cached.asid).last_birth = ++births_;
  }
  bool flushed(const Entry& entry) const {
    return entry.cached.global ? entry.born <= flushes_[entry.core].of_global
                               : flushed_since(entry.born, entry.core, entry.cached.asid);
  }

  // Notes that the core now uses `root` under `asid`. True if it may have entries from another.
  bool change_root(unsigned core, Asid asid, Phys root);

  // Visits every core's TLB entries for pages that start in the range.
  template <typename Visit>
  void for_each(Virt start, std::uint64_t bytes, Visit visit) {
    sweep(raw(start), bytes, [&](Entry& entry) { return visit(entry), false; });
  }
  std::list<Entry>& walk_caches() { return walk_caches_; }
  std::size_t size() const { return entries_.size() + walk_caches_.size(); }

 private:
  // Flushing an ASID only notes the time. Its entries are erased when they are next met, or when
  // their number has doubled.
  struct Flushes {
    std::uint64_t of_global = 0, of_all_asids = 0;
  };

  // Of one ASID on one core.
  struct Use {
    Phys root;
    std::uint64_t last_birth, last_flush;
  };

  Use& use_of(unsigned core, Asid asid) const { return uses_[asid * flushes_.size() + core]; }
  bool flushed_since(std::uint64_t birth, unsigned core, Asid asid) const {
    return birth <= flushes_[core].of_all_asids || birth <= use_of(core, asid).last_flush;
  }

  // Erases what was flushed, and the entries for which `erases` is true.
  template <typename Test>
  void sweep(std::uint64_t start, std::uint64_t bytes, Test erases) {
    for (auto at = entries_.lower_bound(start);
         at != entries_.end() && at->first - start < bytes;) {
      at = flushed(at->second) || erases(at->second) ? entries_.erase(at) : std::next(at);
    }
  }

  template <typename Test>
  void sweep_pages_at(Virt address, Test erases) {
    for (auto shifts = size_shifts_; shifts; shifts &= shifts - 1) {
      sweep(raw(address) & ~low_bits(std::countr_zero(shifts)), 1, erases);
    }
  }

  const bool pages_clear_walk_cache_;
  std::multimap<std::uint64_t, Entry> entries_;  // by page
  std::list<Entry> walk_caches_;
  std::uint64_t size_shifts_ = 0;  // a bit for each page size that was ever seen
  std::size_t next_sweep_ = 0;
  std::vector<Flushes> flushes_;
  ZeroedArray<Use> uses_;
  std::uint64_t births_ = 0;
};

}  // namespace pinfold
