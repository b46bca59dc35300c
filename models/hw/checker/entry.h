// SPDX-License-Identifier: MIT
#pragma once

#include "hw/checker/leak.h"

namespace pinfold {

struct Entry;

// What is known of an entry while the page tables say something else.
struct Staleness {
  Entry& entry;
  std::optional<Translation> current;
  Leak::Source source = Leak::Source::Tlb;
  // History::now() at the first change.
  std::uint64_t since = 0;
  // Each owes an invalidation. The last is the latest; the others were not yet overdue then.
  Changes changes{};
  bool frame_watched = false;
  // What has counted on the entry being gone, while its core could not use it at once.
  std::optional<Leak::Event> relied_on{};
};

// What a core's TLB or walk cache may hold.
struct Entry {
  // In a walk cache, the page is all that the descriptor maps, and the frame is the next table's.
  Translation cached;
  Phys root;
  unsigned core;
  // Where its latest walk read, as offsets in RAM.
  std::array<std::uint32_t, kMaxLevels> descriptors{};
  // Descriptors that are taken as they were, from the first level on. A walk cache holds them. One
  // of the kernel's pages has the first too, since it outlives the process whose tables led to it.
  Path path{};
  bool in_walk_cache = false;
  // It allows no store only because the page was clean.
  bool awaits_dirty_bit = false;
  // Nothing else owns this, so a weak pointer to it ends with the staleness or with the entry.
  std::shared_ptr<Staleness> stale{};
  // Shadow::now() when the core last loaded it, and when it first did.
  std::uint64_t born = 0, first_born = 0;
};

}  // namespace pinfold
