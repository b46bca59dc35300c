// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "hw/mmu.h"

namespace pinfold {

// A store to a descriptor.
struct Change {
  unsigned core;
  Virt code;  // the start of the block that made it
  std::uint64_t thread;
  std::uint64_t order;  // among all changes and returns to user mode
};

// The TLBs that the architecture allows at worst: they keep each translation until it is
// invalidated, however many there are.
class Shadow {
 public:
  struct Staleness {
    std::optional<Translation> current;
    // Each owes an invalidation. The last is the latest; the others were not yet overdue then.
    std::vector<Change> changes;
  };

  struct Entry {
    Translation cached;
    Phys root;
    // Where its latest walk read, as offsets in RAM.
    std::array<std::uint32_t, kMaxLevels> descriptors{};
    unsigned core;
    std::unique_ptr<Staleness> stale{};
    std::uint64_t born = 0;
  };

  explicit Shadow(unsigned cores) : flushes_(cores), uses_(cores) {}

  // Null for a miss.
  Entry* find(unsigned core, Virt address, Asid asid);
  Entry& insert(Entry entry);
  // `cores` has a bit for each.
  void invalidate(std::uint32_t cores, const Invalidation& what);

  // Notes that the core now uses `root` under `asid`. True if it may have entries from another.
  bool change_root(unsigned core, Asid asid, Phys root);

  // Visits every core's entries for pages that start in the range.
  template <typename Visit>
  void for_each(Virt start, std::uint64_t bytes, Visit visit) {
    sweep(raw(start), bytes, [&](Entry& entry) { return visit(entry), false; });
  }

 private:
  static constexpr unsigned kAsids = 4096;

  // Flushing an ASID only notes the time. Its entries are erased when they are next met.
  struct Flushes {
    std::uint64_t of_all = 0;
    std::array<std::uint64_t, kAsids> of_asid{};

    bool since(std::uint64_t birth, Asid asid) const {
      return birth <= of_all || birth <= of_asid[asid];
    }
  };

  struct Use {
    Phys root;
    std::uint64_t last_birth;
  };

  bool flushed(const Entry& entry) const {
    return flushes_[entry.core].since(entry.born, entry.cached.asid);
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

  std::multimap<std::uint64_t, Entry> entries_;  // by page
  std::uint64_t size_shifts_ = 0;                // a bit for each page size that was ever seen
  std::vector<Flushes> flushes_;
  std::vector<std::array<Use, kAsids>> uses_;
  std::uint64_t births_ = 0;
};

}  // namespace pinfold
