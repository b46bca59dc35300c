// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

#include "hw/block.h"
#include "hw/caches.h"
#include "hw/counters.h"
#include "hw/micro_tlb.h"
#include "hw/mmu.h"
#include "hw/predictor.h"
#include "hw/prefetcher.h"
#include "hw/walk_cache.h"

namespace pinfold {

class Machine;

// A core is told what the guest did, and keeps the time: each block's own price, and a stall for
// every miss and misprediction.
class Core {
 public:
  Core(Machine& machine, unsigned index, std::unique_ptr<Mmu> mmu);

  // The core has left its last block for this one. Where everything hits, this makes no call.
  void execute(const Block& block);
  // Accounts for the current block's accesses so far, whose addresses are in
  // Machine::addresses(). Needed before any event but execute(), and before another core runs.
  void collect_accesses();
  // The current block is about to be destroyed.
  void forget_block() { block_ = &kNoBlock; }
  // One access, at once.
  void access(Virt address, unsigned bytes, Access kind);

  // The last `instructions` of the current block did not retire.
  void rewind(unsigned instructions);
  // An access aborted. It still looked its address up, and ARM's TLBs keep what that found.
  void fault(Virt address, Access access, bool closed_domain);
  void take_exception();
  void take_system_call();
  void return_to_user();
  void write_register(std::uint32_t reg, std::uint64_t value);
  void count_retag() { ++counters_.retags; }
  void count_view_switch() { ++counters_.view_switches; }
  void count_view_fault() { ++counters_.view_faults; }
  void idle_until(Cycles time);

  // From this core or another.
  void invalidate(const Invalidation& what);

  const Mmu& mmu() const { return *mmu_; }
  // What any of its TLBs holds for the address, or null. This costs the guest nothing.
  const Translation* cached_translation(Virt address) const;
  Ticks ticks() const { return ticks_; }
  Cycles clock() const { return ticks_ / kTicksPerCycle; }
  Counters counters() const;

 private:
  static inline const Block kNoBlock{Virt{}};

  const DataAccess* skip_hits();
  void begin(const Block& block);
  // Out of line, so that execute() saves no registers.
  [[gnu::noinline, gnu::flatten]] void collect_from(const DataAccess* access);
  [[gnu::noinline]] void collect_and_begin(const DataAccess* access, const Block& block);
  [[gnu::noinline, gnu::flatten]] void fetch(const Block& block);
  void access_line(Virt address, Access kind);
  // False for a device, and for a translation fault.
  bool locate(Virt address, MicroTlb& micro, std::uint64_t& offset);
  void access_ram(std::uint64_t offset, Access kind);
  void stall_for_data(std::uint64_t offset, Cycles latency, Cycles hidden);
  // Null for a translation fault.
  const Translation* translate(Virt address, MicroTlb& micro);
  [[gnu::noinline]] const Translation* walk(Virt address);
  std::uint32_t& frame_hint(Virt address) {
    return frame_hints_[(raw(address) >> kPageShift) % frame_hints_.size()];
  }
  void change_fetch_state() { ++fetch_state_; }
  void spend(Cycles cycles) { ticks_ += cycles * kTicksPerCycle; }
  void mispredict() {
    ++counters_.mispredictions;
    spend(misprediction_cycles_);
  }
  void stall(std::uint64_t Counters::* cause, Cycles cycles) {
    spend(cycles);
    counters_.*cause += cycles;
  }
  // Time that was neither idle nor a stall. Found by subtraction, so that blocks pay nothing.
  Cycles executing_cycles() const;

  Ticks ticks_ = 0;
  // Names the contents of this core's L1I and micro ITLB. A block that hit in both will hit
  // again for as long as this stays the same.
  std::uint64_t fetch_state_ = 1;
  const Block* block_ = &kNoBlock;
  std::uint64_t* addresses_;
  Caches& caches_;
  const Caches::Probe l1d_;
  const unsigned index_;
  const unsigned misprediction_cycles_;
  Predictor predictor_;
  Counters counters_;
  MicroTlb dtlb_, itlb_;
  Tlb main_tlb_;
  WalkCache walk_cache_;
  Prefetcher prefetcher_;
  // By page number, where in RAM the last walk led. Only a guess, for Caches::prefetch().
  std::array<std::uint32_t, 8192> frame_hints_{};
  Cycles idle_cycles_ = 0;
  // executing_cycles() at the first fault since the core was last in user mode.
  std::optional<Cycles> fault_began_;
  std::unique_ptr<Mmu> mmu_;
  Machine& machine_;
};

// Returns the first access that needs more than to be struck off, or null.
inline const DataAccess* Core::skip_hits() {
  const Caches::Probe l1d = l1d_;
  std::uint64_t* address = addresses_;
  for (const DataAccess& access : block_->accesses) {
    std::uint64_t offset;
    if (!dtlb_.recall(Virt{*address}, offset, access.last_byte) || !l1d.hits(offset, access.needs))
        [[unlikely]] {
      if (*address != kNoAddress) return &access;
    }
    *address++ = kNoAddress;
  }
  return nullptr;
}

inline void Core::begin(const Block& block) {
  const Block& last = *block_;
  if (last.guess == Block::Guess::Direction) {
    // Two paths, so that the host guesses along with the guest, and neither has much to compute.
    if (block.start != last.end) {
      ticks_ += last.more_ticks_if_taken;
      if (predictor_.mispredicts_direction(last, true)) mispredict();
    } else if (predictor_.mispredicts_direction(last, false)) {
      mispredict();
    }
  } else if (last.guess == Block::Guess::Target) {
    if (predictor_.mispredicts_target(last, block.start)) mispredict();
  }
  block_ = &block;
  counters_.instructions += block.instructions;
  ticks_ += block.ticks;
  if (block.hit_in_fetch_state[index_] != fetch_state_) [[unlikely]]
    fetch(block);
}

inline void Core::execute(const Block& block) {
  if (const DataAccess* access = skip_hits()) [[unlikely]]
    return collect_and_begin(access, block);
  begin(block);
}

}  // namespace pinfold
