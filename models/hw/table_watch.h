// SPDX-License-Identifier: MIT
#pragma once

#include <unordered_map>

#include "hw/caches.h"
#include "hw/mmu.h"

namespace pinfold {

// Finds out which descriptors a store has changed, and so which addresses it affects. It keeps a
// copy of each line of the page tables that a walk has read.
class TableWatch {
 public:
  struct Descriptor {
    std::uint32_t offset;  // in RAM
    Virt start;            // of what it maps
    std::uint64_t bytes;
  };

  TableWatch(const Ram& ram, Caches& caches, const TableFormat& format)
      : ram_(ram), caches_(caches), format_(format) {}

  void add(const Walk& walk, Virt address);
  // For a line that Caches::watched() says is watched. Valid until the next call.
  std::span<const Descriptor> changes_in_line(std::uint64_t offset);

 private:
  using Bytes = std::array<std::uint8_t, 1 << kLineShift>;

  struct Line {
    Bytes copy;
    Virt start;  // of what its first descriptor maps
    unsigned shift;
  };

  Bytes read(std::uint32_t offset) const { return ram_.read<Bytes>(ram_.base + offset); }

  Ram ram_;
  Caches& caches_;
  TableFormat format_;
  std::unordered_map<std::uint32_t, Line> lines_;  // by offset
  std::vector<Descriptor> changes_;
};

}  // namespace pinfold
