// SPDX-License-Identifier: MIT
// Runs a block's operations. This defines what they mean; compiler.cc gives the same times sooner.
#include "hw/core.h"
#include "hw/machine.h"

namespace pinfold {

using Kind = Operation::Kind;

Cycles Core::blame(Cause cause, Ticks from, Ticks until) {
  const Ticks exposed = until - std::max(from, pipeline_.now());
  if (exposed <= 0) return 0;
  pipeline_.counters.*cause += in_cycles(exposed);
  pipeline_.retired = until;
  return in_cycles(exposed);
}

void Core::blame_cache(Level level, Ticks from, Ticks until) {
  // A line that is in the L1 can be late too, if an earlier miss has only just asked for it.
  static constexpr Cause kParts[] = {nullptr, &Counters::l2_cycles, &Counters::l3_cycles,
                                     &Counters::coherence_cycles, &Counters::memory_cycles};
  const Cycles added = blame(&Counters::cache_cycles, from, until);
  if (const Cause part = kParts[static_cast<unsigned>(level)]) pipeline_.counters.*part += added;
}

// An access that has no shortcut. Returns when its line arrives. `start` moves on if it holds up
// the instructions behind it.
Ticks Core::miss(const Operation& operation, Virt address, Ticks& start) {
  memory_.expect(address);
  const Ticks asked = start;
  const Ticks arrival = access_line(operation, address, asked, start);
  const Virt last = address + operation.last_byte;
  if (!((raw(address) ^ raw(last)) >> kLineShift)) return arrival;
  return std::max(arrival, access_line(operation, last, asked, start));
}

[[gnu::flatten]] Ticks Core::access_line(const Operation& operation, Virt address, Ticks asked,
                                         Ticks& start) {
  const bool stores = operation.kind == Kind::Store;
  const auto timing = memory_.access(address, stores ? Access::Store : Access::Load, asked);
  if (timing.device) {
    // Nothing passes an access to a device, and it passes nothing.
    pipeline_.retired = std::max(pipeline_.now(), asked + operation.latency);
    blame(&Counters::refill_cycles, asked, timing.translated);
    pipeline_.counters.cache_cycles += in_cycles(timing.arrival - timing.translated);
    pipeline_.retired += timing.arrival - timing.translated;
    if (!operation.issues) hold_back_operands();
    return start = pipeline_.retired;
  }
  if (!timing.missed) return timing.arrival;

  const Profile& profile = machine_.profile();
  const Ticks hidden = in_ticks(profile.cycles.hidden_store), latency = operation.latency;
  const Ticks holds = stores ? std::max(timing.accepted, timing.arrival - hidden) : timing.arrival;
  blame(&Counters::refill_cycles, asked + latency, timing.translated + latency);
  blame_cache(timing.level, timing.translated + latency, holds + latency);
  if (stores) pipeline_.stores_done = std::max(pipeline_.stores_done, timing.arrival);
  if (operation.issues) {
    start = std::max(start, stores || profile.stalls_on_miss ? holds : timing.accepted);
  }
  return timing.arrival;
}

// Returns when the data is ready.
inline Ticks Core::load(const Operation& operation, Virt address, Ticks& start) {
  const Ticks asked = start;
  Ticks arrival;
  if (Way* way = pipeline_.shortcuts.find(address, operation.last_byte, Access::Load)) {
    way->used = memory_.stamp();
    arrival = way->arrival;
  } else {
    arrival = miss(operation, address, start);
  }

  const Pipeline::Store& store = pipeline_.store_at(address);
  const Ticks forwarded =
      store.address == raw(address) ? store.started + in_ticks(operation.forwarding) : 0;
  return std::max(std::max(asked, arrival) + operation.latency, forwarded);
}

inline void Core::store(const Operation& operation, Virt address, Ticks& start) {
  if (limits_.follows_stores) pipeline_.store_at(address) = {raw(address), start};
  if (Way* way = pipeline_.shortcuts.find(address, operation.last_byte, Access::Store)) {
    way->used = memory_.stamp();
  } else {
    miss(operation, address, start);
  }
}

inline Ticks Core::run_access(const Operation& operation, Ticks start) {
  const Virt address{std::exchange(addresses_[operation.index], kNoAddress)};
  Ticks done = start + operation.latency;
  if (raw(address) == kNoAddress) {
    // Its condition failed.
  } else if (operation.kind == Kind::Load) {
    done = load(operation, address, start);
  } else {
    store(operation, address, start);
  }
  if (operation.issues) pipeline_.dispatch = start;
  return done;
}

[[gnu::flatten]] Ticks Core::interpret_access(Core& core, const Operation& operation, Ticks start) {
  return core.run_access(operation, start);
}

// By Little's law, instructions that wait for W cycles in all keep a scheduler of S entries full
// for W / S cycles. The window is exact: a group enters when the one whose place it takes has
// retired.
inline void Core::dispatch(const Operation& operation) {
  Pipeline& now = pipeline_;
  const Ticks full = std::exchange(now.waiting, 0) * limits_.scheduler_share >> Limits::kShareShift;
  now.dispatched += operation.index;
  const std::uint64_t group = now.dispatched >> kDispatchShift;
  now.group_retired[group & limits_.group_mask] = now.retired;
  now.dispatch = std::max(now.dispatch + std::max<Ticks>(operation.gap, full),
                          now.group_retired[(group - limits_.groups) & limits_.group_mask]);
}

void Core::run_until(unsigned end) {
  Pipeline& now = pipeline_;
  const Operation* first = block_->operations.data();

  for (const Operation& operation : std::span(first + done_.value_or(0), first + end)) {
    if (operation.executes()) {
      Ticks start = now.dispatch;
      for (const Source& source : operation.sources) {
        start = std::max(start, now.ready[source.name] + source.lead * kTicksPerCycle);
      }
      now.waiting += operation.queued ? start - now.dispatch : 0;
      now.dispatch = operation.issues ? start : now.dispatch;

      const Ticks done =
          operation.accesses_memory() ? run_access(operation, start) : start + operation.latency;
      now.dispatch += operation.issues ? operation.gap : 0;
      now.retired = std::max(now.retired, done);
      for (const Register result : operation.results) now.ready[result] = done;
    } else if (operation.kind == Kind::Dispatch) {
      dispatch(operation);
    } else if (operation.kind != Kind::Report) {
      now.dispatch = now.now();
      if (operation.kind == Kind::DrainStores) {
        now.dispatch = std::max(now.dispatch, now.stores_done);
      }
    }
  }
}

// An event can overtake an access: a device is read, for one, before its address is noted.
void Core::sweep_addresses() {
  for (const Operation& operation : block_->operations) {
    if (!operation.accesses_memory()) continue;
    const Virt address{std::exchange(addresses_[operation.index], kNoAddress)};
    if (raw(address) == kNoAddress) continue;
    access(address, operation.last_byte + 1,
           operation.kind == Kind::Store ? Access::Store : Access::Load);
  }
}

void Core::access(Virt address, unsigned bytes, Access kind) {
  serialise(0);
  Ticks start = pipeline_.dispatch;
  const Operation operation{.kind = kind == Access::Store ? Kind::Store : Kind::Load,
                            .last_byte = static_cast<std::uint8_t>(bytes - 1)};
  miss(operation, address, start);
  serialise(0);
}

void Core::catch_up() {
  const auto& operations = block_->operations;
  const auto report = std::ranges::find(operations.begin() + done_.value_or(0), operations.end(),
                                        Kind::Report, &Operation::kind);
  if (report == operations.end()) return complete_block();

  const unsigned end = report - operations.begin() + 1;
  run_until(end);
  done_ = end;
  finish_ = interpret;
}

void Core::complete_block() {
  const bool interrupted = done_.has_value();
  run_until(block_->operations.size());
  if (interrupted) sweep_addresses();
  done_ = block_->operations.size();
  finish_ = interpret;
}

void Core::rewind(unsigned instructions) {
  const auto& operations = block_->operations;
  const auto lost = std::ranges::find_if(operations, [&](const Operation& operation) {
    return operation.instruction + instructions >= block_->instructions;
  });
  run_until(std::max<unsigned>(lost - operations.begin(), done_.value_or(0)));
  // The first words of a load multiple, for one, were moved although it did not retire.
  sweep_addresses();
  pipeline_.counters.instructions -= instructions;
  pipeline_.waiting = 0;
  forget_block();
}

void Core::interpret(Core& core, const Block& next) {
  const Block& block = *core.block_;
  core.run_until(block.operations.size());
  if (core.done_) {
    core.sweep_addresses();
    core.done_.reset();
  } else {
    core.machine_.compiler().count_run(block);
  }
  follower_of(block, block.conditional && next.start == block.end)(core, next);
}

}  // namespace pinfold
