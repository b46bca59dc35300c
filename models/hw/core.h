// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

#include "hw/block.h"
#include "hw/call_stack.h"
#include "hw/memory_unit.h"
#include "hw/pipeline.h"
#include "hw/predictor.h"

namespace pinfold {

class Attribution;
class Machine;

// A core is told what the guest did, and keeps the time. A block's addresses are known only once
// it has run, so the core times each block when the next one starts, or when an event arrives.
class Core {
 public:
  Core(Machine& machine, unsigned index, std::unique_ptr<Mmu> mmu);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // The core has left its last block for this one.
  void execute(const Block& block) { finish_(*this, block); }
  // One of these is needed before any other event. The first times the current block as far as its
  // next instruction that reports. The second times all of it, as is needed before another core
  // runs. The addresses of the block's accesses are in Machine::addresses().
  void catch_up();
  void complete_block();
  // The last `instructions` of the current block did not retire. This needs no catch_up().
  void rewind(unsigned instructions);
  // The current block is about to be destroyed.
  void forget_block();

  // One access, with nothing else in flight.
  void access(Virt address, unsigned bytes, Access kind);
  // An access aborted. It still looked its address up, and ARM's TLBs keep what that found.
  void fault(Virt address, Access access, bool closed_domain);
  void take_exception();
  void take_system_call();
  void return_to_user();
  void write_register(std::uint32_t reg, std::uint64_t value);
  void count(unsigned index) { ++pipeline_.counters.guest.at(index); }
  void idle_until(Cycles time);

  // Its caches have been emptied.
  void forget_fetches() { memory_.forget_fetches(); }

  // From this core or another.
  void invalidate(const Invalidation& what) { memory_.invalidate(what); }

  // From now on, the core's calls and returns are noted there.
  void record_calls_in(CallStack& calls) { calls_ = &calls; }
  // The attribution is told before the core pays for fetching a block.
  void report_fetches_to(Attribution& attribution) { attribution_ = &attribution; }
  const Block& block() const { return *block_; }
  // The start of the current block.
  Virt code() const { return block_->start; }
  const Mmu& mmu() const { return memory_.mmu(); }
  const Translation* cached_translation(Virt address) const {
    return memory_.cached_translation(address);
  }
  // Never ahead of the clock, and quicker to read.
  Ticks retired() const { return pipeline_.retired; }
  // When all that the core has started will be over.
  Cycles clock() const { return in_cycles(pipeline_.now()); }
  Counters counters() const;

  // The Block::Finish of a block that is not compiled.
  static void interpret(Core& core, const Block& next);
  // Compiled code calls this for an access that has no shortcut. It returns when the access is
  // done, and moves dispatch on if the access holds it up.
  static Ticks interpret_access(Core& core, const Operation& operation, Ticks start);
  // The Block::Finish of a block whose operations are done: it follows the branch. `falls_through`
  // says that the branch is conditional, and that the next block lies straight after it.
  static Block::Finish follower_of(const Block& block, bool falls_through);

 private:
  using Cause = std::uint64_t Counters::*;
  static const Block kNoBlock;

  // In interpreter.cc. Runs the current block's operations from `done_` up to `end`.
  void run_until(unsigned end);
  Ticks run_access(const Operation& operation, Ticks start);
  Ticks load(const Operation& operation, Virt address, Ticks& start);
  void store(const Operation& operation, Virt address, Ticks& start);
  Ticks miss(const Operation& operation, Virt address, Ticks& start);
  [[gnu::noinline]] Ticks access_line(const Operation& operation, Virt address, Ticks asked,
                                      Ticks& start);
  void dispatch(const Operation& operation);
  void sweep_addresses();

  template <Branch kBranch, bool kConditional>
  static void follow(Core& core, const Block& next);
  static void fall_through(Core& core, const Block& next);
  void mispredict();
  void enter(const Block& block);
  [[gnu::noinline]] void fetch(const Block& block);
  [[gnu::noinline]] void fetch_line(Virt address, std::uint32_t displacement);

  // Something ends at `until` that would otherwise have ended at `from`. Whatever that adds to the
  // clock is put down to `cause`.
  Cycles blame(Cause cause, Ticks from, Ticks until);
  void blame_cache(Level level, Ticks from, Ticks until);
  // Waits for all that is in flight, and then for `cycles`.
  void serialise(Cycles cycles, Cause cause = nullptr);
  // No instruction starts before all that is in flight has completed, but dispatch may go on.
  void hold_back_operands() {
    std::fill_n(pipeline_.ready.begin(), kFirstTemporary, pipeline_.retired);
  }
  void write_rights();
  void invalidate_as_issuer(const Invalidation& what);
  void enter_kernel(Cycles cycles);
  // Time that was neither idle nor put down to a cause.
  Cycles executing_cycles() const;

  // First, since compiled blocks take the core's address for this one's.
  Pipeline pipeline_;
  Block::Finish finish_;
  const Block* block_ = &kNoBlock;
  CallStack* calls_ = nullptr;
  // How many of the current block's operations have run, if an event has interrupted it.
  std::optional<unsigned> done_;
  std::uint64_t* addresses_;
  const unsigned index_;
  const Limits limits_;
  const Ticks misprediction_;
  Predictor predictor_;
  MemoryUnit memory_;
  Cycles idle_cycles_ = 0;
  // executing_cycles() at the first fault since the core was last in user mode.
  std::optional<Cycles> fault_began_;
  Machine& machine_;
  Attribution* attribution_ = nullptr;
};

}  // namespace pinfold
