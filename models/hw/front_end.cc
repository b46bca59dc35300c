// SPDX-License-Identifier: MIT
// How a core gets from one block to the next: it predicts the branch, and fetches the code.
#include "hw/attribution.h"
#include "hw/core.h"
#include "hw/machine.h"

namespace pinfold {

// Fetch starts again once the branch has its operands.
inline void Core::mispredict() {
  ++pipeline_.counters.mispredictions;
  const Cycles before = clock();
  pipeline_.dispatch =
      std::max(pipeline_.dispatch, pipeline_.ready[kBranchResolved]) + misprediction_;
  // All that a fault's handler executes is put down to the fault.
  if (!fault_began_) pipeline_.counters.branch_cycles += clock() - before;
}

inline void Core::enter(const Block& block) {
  block_ = &block;
  finish_ = block.finish;
  pipeline_.counters.instructions += block.instructions;
  if (block.hit_in_fetch_state[index_] != memory_.fetch_state()) [[unlikely]]
    fetch(block);
}

void Core::fetch(const Block& block) {
  if (attribution_) attribution_->settle_entry();
  // After a miss this is out of date at once, as it must be: the block may have evicted itself.
  block.hit_in_fetch_state[index_] = memory_.fetch_state();

  const unsigned shift = machine_.caches().code_line_shift();
  const std::uint32_t by = block.displacement;
  const std::uint64_t first = raw(block.start) + by, last = raw(block.end) - 1 + by;
  for (auto line = first >> shift; line <= last >> shift; ++line) {
    const Virt address{std::max(first, line << shift) - by};
    if (!memory_.fetch_at_once(address, by, pipeline_.dispatch)) fetch_line(address, by);
  }
}

[[gnu::flatten]] void Core::fetch_line(Virt address, std::uint32_t displacement) {
  const auto timing = memory_.fetch(address, displacement, pipeline_.dispatch);
  if (timing.arrival == pipeline_.dispatch) return;
  blame(&Counters::refill_cycles, pipeline_.dispatch, timing.translated);
  blame_cache(timing.level, timing.translated, timing.arrival);
  pipeline_.dispatch = timing.arrival;
}

[[gnu::flatten]] void Core::fall_through(Core& core, const Block& next) {
  if (core.predictor_.mispredicts_direction(*core.block_, false)) core.mispredict();
  core.enter(next);
}

template <Branch kBranch, bool kConditional>
[[gnu::flatten]] void Core::follow(Core& core, const Block& next) {
  using enum Branch;
  const Block& block = *core.block_;
  Predictor& predictor = core.predictor_;

  if constexpr (kBranch != None) {
    bool wrong = kConditional && predictor.mispredicts_direction(block, true);
    if (kBranch == Return) wrong |= predictor.mispredicts_return(block, next.start);
    if (kBranch >= IndirectJump) wrong |= predictor.mispredicts_target(block, next.start);
    if (is_call(kBranch)) predictor.note_call(block);
    if (is_call(kBranch) && core.calls_) core.calls_->note_call(block.end);
    if (kBranch == Return && core.calls_) core.calls_->note_return(next.start);
    predictor.note_taken(kBranch >= Return ? signature_of(next.start + next.displacement)
                                           : block.signature);

    core.pipeline_.dispatch += block.more_ticks_if_taken;
    if (wrong) core.mispredict();
  }
  core.enter(next);
}

Block::Finish Core::follower_of(const Block& block, bool falls_through) {
  using enum Branch;
  static constexpr Block::Finish kFollowers[][2] = {
      {follow<None, false>, follow<None, false>},
      {follow<Jump, false>, follow<Jump, true>},
      {follow<Call, false>, follow<Call, true>},
      {follow<Return, false>, follow<Return, true>},
      {follow<IndirectJump, false>, follow<IndirectJump, true>},
      {follow<IndirectCall, false>, follow<IndirectCall, true>},
  };
  if (falls_through) return fall_through;
  return kFollowers[static_cast<unsigned>(block.branch)][block.conditional];
}

}  // namespace pinfold
