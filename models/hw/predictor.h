// SPDX-License-Identifier: MIT
#pragma once

#include <bit>
#include <stdexcept>
#include <vector>

#include "hw/block.h"

namespace pinfold {

// Two-bit saturating counters, indexed by the address that follows a conditional branch.
class Predictor {
 public:
  explicit Predictor(unsigned entries) : counters_(entries, kWeaklyNotTaken), mask_(entries - 1) {
    if (!std::has_single_bit(entries)) {
      throw std::invalid_argument("the predictor needs a power of two of entries");
    }
  }

  // Learns from the branch that ends `block`, and says whether it was mispredicted.
  bool mispredicts(const Block& block, Virt next) {
    std::uint16_t& counter = counters_[raw(block.end) >> 1 & mask_];
    const bool taken = next != block.end;
    if (counter == taken * kStronglyTaken) [[likely]]
      return false;

    const bool predicted = counter > kWeaklyNotTaken;
    counter += taken ? 1 : -1;
    return predicted != taken;
  }

 private:
  static constexpr std::uint16_t kWeaklyNotTaken = 1, kStronglyTaken = 3;

  // Not bytes, since a store to one could alias anything and would slow the caller down.
  std::vector<std::uint16_t> counters_;
  unsigned mask_;
};

}  // namespace pinfold
