// SPDX-License-Identifier: MIT
// Counts a policy's own work, in the basic blocks that it runs.
#pragma once

#include <span>

#include "replay/run.h"

namespace pinfold::replay {

// Counting slows a policy down. So a second copy of it goes through the start of the trace, and
// the rest is taken to cost as much for each miss, and as much for each open that is none.
class Meter {
 public:
  static constexpr uint64_t kOpens = 200'000;

  Meter(const Entrant& entrant, const Machine& machine);

  void apply(std::span<const Step> steps);
  // For a run of the same policy through all the steps.
  uint64_t blocks_of(const Tally& whole) const;

 private:
  const uint64_t& counter_;
  Run run_;
  uint64_t in_misses_ = 0, elsewhere_ = 0;
};

}  // namespace pinfold::replay
