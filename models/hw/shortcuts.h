// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "hw/types.h"

namespace pinfold {

// What a hit in an L1 reads and writes.
struct Way {
  // When the line arrives, which may be in the future.
  Ticks arrival = 0;
  // For LRU: the larger, the later the line was last used. It is negative in an empty way.
  std::int64_t used = -1;
};

// Leads from a virtual address straight to its way in a core's L1D, for lines that are known to
// hit in both the micro-TLB and the cache. It is no part of the modelled machine, and whatever it
// holds or forgets changes no count.
//
// A micro-TLB may be so small that pages leave it and come back all the time. So a page's shortcuts
// are only parked when it leaves, and serve again if it comes back with the same frame.
struct Shortcuts {
  static constexpr unsigned kLinesPerPage = 1 << (kPageShift - kLineShift);
  // Pages share entries if their numbers are equal modulo this.
  static constexpr unsigned kPages = 64;
  static constexpr unsigned kEntries = kPages * kLinesPerPage;

  // In a line's number, this makes it match no address.
  static constexpr std::uint64_t kParked = std::uint64_t{1} << 63;

  static constexpr std::uint64_t kNone = ~std::uint64_t{0};

  struct alignas(32) Entry {
    // The virtual line, for each kind of access that may take the shortcut.
    std::uint64_t loads = kNone, stores = kNone;
    Way* way = nullptr;
    // The page in RAM.
    std::uint64_t frame = 0;
  };

  static unsigned index_of(Virt address) { return (raw(address) >> kLineShift) % kEntries; }

  // Null if there is none, and if the byte that lies `last_byte` further on is in another line.
  Way* find(Virt address, unsigned last_byte, Access kind) const {
    const Entry& entry = entries[index_of(address)];
    const std::uint64_t line = kind == Access::Store ? entry.stores : entry.loads;
    return line == (raw(address) + last_byte) >> kLineShift ? entry.way : nullptr;
  }

  // `offset` is where the address leads to in RAM.
  void add(Virt address, std::uint64_t offset, Way& way, bool writable) {
    const unsigned index = index_of(address);
    const std::uint64_t line = raw(address) >> kLineShift;
    entries[index] = {line, writable ? line : kNone, &way, offset >> kPageShift};
    active[index / kLinesPerPage] |= bit_of(index);
    parked[index / kLinesPerPage] &= ~bit_of(index);
  }

  void forget(unsigned index) {
    entries[index] = {};
    active[index / kLinesPerPage] &= ~bit_of(index);
    parked[index / kLinesPerPage] &= ~bit_of(index);
  }

  // `page` is a page's number modulo kPages.
  void park(unsigned page) {
    parked[page] |= active[page];
    for (auto lines = std::exchange(active[page], 0); lines; lines &= lines - 1) {
      Entry& entry = entries[page * kLinesPerPage + std::countr_zero(lines)];
      entry.loads |= kParked;
      entry.stores |= kParked;
    }
  }

  // From `ready` on, the page of `address` is translated to that of this offset in RAM.
  void unpark(Virt address, std::uint64_t offset, Ticks ready) {
    const unsigned page = index_of(address) / kLinesPerPage;
    const std::uint64_t first = (raw(address) >> kPageShift) * kLinesPerPage;
    for (auto lines = parked[page]; lines; lines &= lines - 1) {
      const unsigned within = std::countr_zero(lines), index = page * kLinesPerPage + within;
      Entry& entry = entries[index];
      if (entry.loads != ((first + within) | kParked) || entry.frame != offset >> kPageShift) {
        forget(index);
        continue;
      }
      entry.loads &= ~kParked;
      entry.stores &= ~kParked;
      entry.way->arrival = std::max(entry.way->arrival, ready);
    }
    active[page] |= std::exchange(parked[page], 0);
  }

  static std::uint64_t bit_of(unsigned index) { return std::uint64_t{1} << index % kLinesPerPage; }

  std::array<Entry, kEntries> entries;
  // For each page, a bit for each line that has such an entry.
  std::array<std::uint64_t, kPages> active{}, parked{};
};

}  // namespace pinfold
