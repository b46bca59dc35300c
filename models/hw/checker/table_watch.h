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
    unsigned level;
    std::uint64_t before;
    // It has changed, and lies in a table that may point to others.
    bool may_have_been_link;
  };

  // The addresses that some descriptors map.
  struct Range {
    Virt start;
    std::uint64_t bytes;
  };

  TableWatch(const Ram& ram, Caches& caches, const TableFormat& format)
      : ram_(ram), caches_(caches), format_(format) {}

  void add(const Walk& walk, unsigned first_step, Virt address);
  // For a store to `offset`. The descriptor there always counts, since the store may have cleared a
  // bit that the walker set unseen. Valid until the next call.
  std::span<const Descriptor> changes_in_line(std::uint64_t offset);

  // A table is emptied before it is freed, and must not slow its page's next user down. This tells
  // of a line that has been empty since a walk last read it.
  std::optional<Range> emptied_line(std::uint64_t offset) const;
  void forget_line(std::uint64_t offset);

 private:
  using Bytes = std::array<std::uint8_t, 1 << kLineShift>;

  struct Line {
    Bytes copy;
    Virt start;  // of what its first descriptor maps
    unsigned level, shift;
    bool emptied;
  };

  Bytes read(std::uint32_t offset) const { return ram_.read<Bytes>(ram_.base + offset); }
  std::uint64_t descriptor_in(const Bytes& line, unsigned at) const {
    std::uint32_t halves[2]{};
    std::memcpy(&halves[0], &line[at], 4);
    if (format_.descriptor_bytes == 8) std::memcpy(&halves[1], &line[at + 4], 4);
    return std::uint64_t{halves[1]} << 32 | halves[0];
  }

  Ram ram_;
  Caches& caches_;
  TableFormat format_;
  std::unordered_map<std::uint32_t, Line> lines_;  // by offset
  std::vector<Descriptor> changes_;
};

}  // namespace pinfold
