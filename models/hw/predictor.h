// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "hw/block.h"

namespace pinfold {

// Each mispredicts_*() learns from the branch that ends `block`, and says whether it was
// mispredicted. docs/internals/models.md describes the two designs.
class Predictor {
 public:
  // Throws std::invalid_argument.
  explicit Predictor(const Profile& profile);

  bool mispredicts_direction(const Block& block, bool taken) {
    if (!tables_) return counter_mispredicts(block, taken);
    // Most branches have gone one way for long, and need no history.
    if (runs_[block.signature & mask_] == (kLongRun | taken)) return false;
    return weights_mispredict(block, taken);
  }

  bool mispredicts_target(const Block& block, Virt target) {
    if (last_targets_.empty()) return false;
    LastTarget& last = last_targets_[raw(block.placed_end()) >> 1 & (last_targets_.size() - 1)];
    // Most have had one target for long, and need no history.
    if (last.target == target && last.run == kLongRun) return false;
    return paths_mispredict(block, target, last);
  }

  void note_call(const Block& block) {
    if (returns_.empty()) return;
    top_ = top_ + 1 == returns_.size() ? 0 : top_ + 1;
    returns_[top_] = block.end;
  }

  bool mispredicts_return(const Block& block, Virt target) {
    if (returns_.empty()) return mispredicts_target(block, target);
    return returns_[std::exchange(top_, (top_ ? top_ : returns_.size()) - 1)] != target;
  }

  // `signature` names the branch that was taken or, where that does not say, its target.
  void note_taken(std::uint32_t signature) { path_ = 2 * path_ + signature; }

  // Forgets where indirect branches and returns go.
  void forget_targets();

 private:
  static constexpr std::uint16_t kWeaklyNotTaken = 1, kStronglyTaken = 3;
  static constexpr unsigned kMaxTables = 4;
  // A run is twice the number of turns for which a branch went one way, plus that way.
  static constexpr std::uint16_t kLongRun = 2 * 128;

  struct LastTarget {
    Virt target{};
    std::uint64_t run = 0;
  };
  struct Target {
    std::uint32_t tag = 0, target = 0;
  };

  // McFarling's gshare: two-bit saturating counters, indexed by the address that follows the
  // branch and by the directions of the latest ones.
  bool counter_mispredicts(const Block& block, bool taken) {
    std::uint16_t& counter = runs_[(raw(block.placed_end()) >> 1 ^ directions_) & mask_];
    directions_ = (2 * directions_ + taken) & direction_mask_;
    if (counter == taken * kStronglyTaken) [[likely]]
      return false;

    const bool predicted = counter > kWeaklyNotTaken;
    counter += taken ? 1 : -1;
    return predicted != taken;
  }
  [[gnu::noinline]] bool weights_mispredict(const Block& block, bool taken);
  template <unsigned kTables>
  bool sum_mispredicts(const Block& block, bool taken);
  [[gnu::noinline]] bool paths_mispredict(const Block& block, Virt target, LastTarget& last);

  // The latest taken branches. Its lowest n bits depend on the last n of them alone.
  std::uint64_t path_ = 0;
  unsigned tables_, mask_;
  unsigned directions_ = 0, direction_mask_;
  unsigned top_ = 0;
  // Runs, or without tables, gshare's counters. They are not bytes, since a store to a byte could
  // alias anything and would slow the caller down.
  std::vector<std::uint16_t> runs_;
  std::vector<Virt> returns_;
  // For each table, the part of the path that it sees.
  std::array<std::uint64_t, kMaxTables + 1> path_masks_{};
  std::vector<std::int8_t> weights_;
  std::vector<LastTarget> last_targets_;
  std::vector<Target> path_targets_;
};

}  // namespace pinfold
