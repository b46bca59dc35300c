// SPDX-License-Identifier: MIT
#pragma once

#include <map>

#include "hw/block.h"

namespace pinfold {

// Where a linker happens to put a function decides which others it meets in the L1I and the branch
// predictor, and that can change a program's time by several percent. So a seed moves each function
// to a place of its own, as those two see it. The guest's own addresses stay as they are.
//
// This needs no symbols. A function begins where a call has led, or a jump from other code. The
// part of it that lies in another page moves by itself.
class Placement {
 public:
  // With this seed nothing is moved, so a run shows the program as it was linked.
  static constexpr std::uint64_t kAsLinked = 1;

  // A function keeps the alignment that a compiler gives to all of them.
  explicit Placement(unsigned alignment) : alignment_(alignment) {}

  // Finds the function of a new block at this offset in RAM, to which `previous` has led.
  void add(Block& block, std::uint32_t offset, const Block& previous);
  // Every block must then be placed again.
  void reseed(std::uint64_t seed) { seed_ = seed; }
  void place(Block& block) const;

 private:
  // Code that moves as one. Parts that jump to each other have one origin: where a call had led.
  struct Part {
    std::uint32_t entry, origin;
  };

  Part part_of(const Block& block, const Block& previous) const;

  const unsigned alignment_;
  std::uint64_t seed_ = kAsLinked;
  // By the offset of each block so far.
  std::map<std::uint32_t, Part> parts_;
};

}  // namespace pinfold
