// SPDX-License-Identifier: MIT
#pragma once

#include <bit>
#include <stdexcept>
#include <vector>

#include "hw/block.h"

namespace pinfold {

// Two-bit saturating counters, indexed by the address that follows a conditional branch. A
// branch's outcome is known only from the next block's address.
class Predictor {
 public:
  explicit Predictor(unsigned entries) : counters_(entries, kWeaklyNotTaken), mask_(entries - 1) {
    if (!std::has_single_bit(entries)) {
      throw std::invalid_argument("the predictor needs a power of two of entries");
    }
  }

  // Control has reached `address`. Was the branch that led there mispredicted?
  bool resolve(Virt address) {
    if (!pending_) return false;
    // clang-format off
    static constexpr std::uint16_t kNext[4][2] = {{0, 1}, {0, 2}, {1, 3}, {2, 3}};
    // clang-format on
    const bool taken = address != not_taken_;
    const unsigned counter = *pending_;
    *pending_ = kNext[counter][taken];
    return (counter >> 1) != taken;
  }

  void expect_branch_before(Virt not_taken) {
    pending_ = &counters_[raw(not_taken) >> 1 & mask_];
    not_taken_ = not_taken;
  }
  void expect_no_branch() { pending_ = nullptr; }

 private:
  static constexpr std::uint16_t kWeaklyNotTaken = 1;

  // Not bytes, since a store to one could alias anything and would slow the caller down.
  std::vector<std::uint16_t> counters_;
  std::uint16_t* pending_ = nullptr;
  Virt not_taken_{};
  unsigned mask_;
};

}  // namespace pinfold
