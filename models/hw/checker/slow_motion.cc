// SPDX-License-Identifier: MIT
#include "hw/checker/slow_motion.h"

namespace pinfold {
namespace {

// The length of a stretch and the delay for each of its blocks are powers of two. Each is equally
// likely, since a race may need a few hundred cycles or a few hundred thousand.
struct Odds {
  unsigned one_in;
  unsigned most_blocks_shift, longest_delay_shift;
};

// In the order of the cues.
constexpr Odds kOdds[] = {{2, 11, 12}, {2, 4, 15}, {8, 6, 10}};
constexpr unsigned kShortestDelayShift = 5;
// A core runs at its own speed for at least one cycle in this many.
constexpr Cycles kSlowest = 8;

}  // namespace

void SlowMotion::offer(unsigned core, Cue cue, Cycles now) {
  CoreState& state = cores_[core];
  const Odds& odds = kOdds[static_cast<unsigned>(cue)];
  if (state.blocks_left || now < state.rests_until || random_.below(odds.one_in)) return;

  const auto power_of_two = [&](unsigned low, unsigned high) {
    return 1u << (low + random_.below(high - low + 1));
  };
  state.blocks_left = power_of_two(0, odds.most_blocks_shift);
  state.delay = power_of_two(kShortestDelayShift, odds.longest_delay_shift);
  state.rests_until = now;
}

Cycles SlowMotion::take_delay(unsigned core) {
  CoreState& state = cores_[core];
  if (!state.blocks_left) return 0;
  --state.blocks_left;
  state.rests_until += state.delay * kSlowest / (kSlowest - 1);
  return state.delay;
}

}  // namespace pinfold
