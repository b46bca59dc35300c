// SPDX-License-Identifier: MIT
// A core's answer to exceptions and to writes of system registers, and its counters.
#include "hw/core.h"

#include <cassert>

#include "hw/machine.h"

namespace pinfold {

const Block Core::kNoBlock{Virt{}};

Core::Core(Machine& machine, unsigned index, std::unique_ptr<Mmu> mmu)
    : addresses_(machine.addresses()),
      index_(index),
      limits_(machine.profile()),
      misprediction_(in_ticks(machine.profile().cycles.misprediction)),
      predictor_(machine.profile()),
      memory_(machine, index, std::move(mmu), pipeline_.shortcuts, pipeline_.counters),
      machine_(machine) {
  assert(static_cast<void*>(&pipeline_) == this);
  forget_block();
}

void Core::forget_block() {
  block_ = &kNoBlock;
  done_ = 0;
  finish_ = interpret;
}

void Core::serialise(Cycles cycles, Cause cause) {
  pipeline_.retired = pipeline_.dispatch = pipeline_.now() + in_ticks(cycles);
  if (cause) pipeline_.counters.*cause += cycles;
}

void Core::fault(Virt address, Access access, bool closed_domain) {
  serialise(0);
  blame(&Counters::refill_cycles, 0, memory_.look_up(address, access, pipeline_.dispatch));
  pipeline_.counters.domain_faults += closed_domain;
  if (!fault_began_) fault_began_ = executing_cycles();

  Checker* checker = machine_.checker();
  if (checker) checker->note_fault(index_);
  if (mmu().faults_invalidate()) {
    const auto page = Invalidation::of_page(address, mmu().asid());
    invalidate(page);
    if (checker) checker->note_faulted_page(index_, page);
  }
}

void Core::enter_kernel(Cycles cycles) {
  ++pipeline_.counters.exceptions;
  serialise(cycles);
  if (Checker* checker = machine_.checker()) checker->note_kernel_entry(index_);
}

void Core::take_system_call() { enter_kernel(machine_.profile().cycles.system_call); }

void Core::take_exception() {
  enter_kernel(machine_.profile().cycles.exception);
  // If the block has run to its end, the core does not see where its branch led.
  if (calls_ && !block_->conditional) {
    if (is_call(block_->branch)) calls_->note_call(block_->end);
    if (block_->branch == Branch::Return) calls_->drop(1);
  }
  forget_block();
}

void Core::return_to_user() {
  if (const auto began = std::exchange(fault_began_, std::nullopt)) {
    pipeline_.counters.fault_cycles += executing_cycles() - *began;
  }
  if (Checker* checker = machine_.checker()) checker->note_user_return(index_);
}

void Core::write_register(std::uint32_t reg, std::uint64_t value) {
  const auto& cycles = machine_.profile().cycles;
  const Phys root_before = mmu().root();
  const Effect effect = memory_.mmu().write(reg, value);

  if (effect.rights_written) write_rights();
  if (effect.context_written) {
    serialise(cycles.context_write);
    memory_.change_context();
    if (Checker* checker = machine_.checker()) checker->note_context_write(index_);
  }
  if (effect.invalidation) {
    invalidate_as_issuer(*effect.invalidation);
    if (Checker* checker = machine_.checker()) {
      checker->note_invalidation(index_, *effect.invalidation, mmu().root() != root_before);
    }
  }
  if (effect.flushed) memory_.flush_line(*effect.flushed, pipeline_.dispatch);
  if (effect.interrupt_sent) serialise(cycles.send_interrupt);
  if (effect.predictor_flushed) predictor_.forget_targets();
}

// Nothing executes across the write, but nothing is fetched again either. The instructions after it
// fill the scheduler meanwhile, so they have a head start in dispatch.
void Core::write_rights() {
  const Profile& profile = machine_.profile();
  const Ticks reached = pipeline_.dispatch;
  ++pipeline_.counters.rights_writes;
  serialise(profile.cycles.rights_write, &Counters::rights_cycles);
  if (!profile.window) return;

  const Ticks head_start = in_ticks(profile.scheduler) / profile.issue_width;
  hold_back_operands();
  pipeline_.dispatch = std::max(reached, pipeline_.retired - head_start);
}

void Core::invalidate_as_issuer(const Invalidation& what) {
  const auto& cycles = machine_.profile().cycles;
  ++pipeline_.counters.tlb_invalidations;

  if (what.broadcast) {
    const Ticks asked = pipeline_.now();
    const Cycles queued = in_cycles(machine_.broadcast_channel().book(asked) - asked);
    serialise(queued + cycles.invalidate_broadcast, &Counters::invalidation_cycles);
    for (Core& core : machine_.cores()) core.invalidate(what);
  } else {
    serialise(cycles.invalidate_local, &Counters::invalidation_cycles);
    invalidate(what);
  }
}

void Core::idle_until(Cycles time) {
  if (time <= clock()) return;
  idle_cycles_ += time - clock();
  serialise(time - clock());
}

Cycles Core::executing_cycles() const {
  const Counters& spent = pipeline_.counters;
  return clock() - idle_cycles_ - spent.rights_cycles - spent.invalidation_cycles -
         spent.refill_cycles - spent.cache_cycles;
}

Counters Core::counters() const {
  Counters counters = pipeline_.counters;
  counters.busy_cycles = clock() - idle_cycles_;
  if (fault_began_) counters.fault_cycles += executing_cycles() - *fault_began_;
  counters.instruction_cycles = executing_cycles() - counters.fault_cycles;
  return counters;
}

}  // namespace pinfold
