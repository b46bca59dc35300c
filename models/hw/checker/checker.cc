// SPDX-License-Identifier: MIT
// The checker's account of threads and of invalidations.
#include "hw/checker/checker.h"

#include <ranges>

#include "hw/machine.h"

namespace pinfold {

Checker::Checker(Machine& machine, Host& host)
    : machine_(machine),
      host_(host),
      kernel_(host.kernel()),
      shadow_(machine.cores().size(), mmu(0).format()),
      tables_(machine.ram(), machine.caches(), mmu(0).format()),
      frames_(machine.caches(), shadow_),
      cores_(machine.cores().size()) {
  for (unsigned core = 0; core < cores_.size(); ++core) run_thread(core, nullptr);
}

const Mmu& Checker::mmu(unsigned core) const { return machine_.cores()[core].mmu(); }

Trace Checker::trace(unsigned core) const {
  return cores_[core].thread->calls.trace(machine_.cores()[core].code());
}

// Null stands for a thread that has not run before.
void Checker::run_thread(unsigned core, std::shared_ptr<Thread> thread) {
  if (!thread) thread = std::make_shared<Thread>();
  thread->running = true;
  machine_.cores()[core].record_calls_in(thread->calls);
  cores_[core].thread = std::move(thread);
}

void Checker::note_thread_switch(unsigned core, std::uint64_t from, std::uint64_t to) {
  CoreState& state = cores_[core];
  state.thread->running = false;
  if (!std::exchange(state.thread_died, false)) threads_[from] = state.thread;

  auto next = threads_.extract(to);
  run_thread(core, next ? std::move(next.mapped()) : nullptr);
}

bool Checker::is_in_use(Phys root, std::optional<Asid> asid) const {
  const auto uses = [&](const auto& thread) {
    return thread->root == root && (!asid || thread->asid == *asid) && !thread->leaves_program;
  };
  return std::ranges::any_of(cores_, uses, &CoreState::thread) ||
         std::ranges::any_of(threads_ | std::views::values, uses);
}

void Checker::note_exit(unsigned core) {
  cores_[core].thread->exiting = true;
  const auto root = std::exchange(cores_[core].thread->root, std::nullopt);
  if (!root || suspects_.empty() || is_in_use(*root)) return;
  for (const Leak& leak : suspects_.convict(root)) host_.report(leak);
}

void Checker::note_new_program(unsigned core) {
  cores_[core].thread->calls.clear();
  cores_[core].thread->leaves_program = true;
}

void Checker::note_mapping_call(unsigned core, const MappingCall& call) {
  cores_[core].thread->call = call;
  cores_[core].thread->call_began = shadow_.now();
}

void Checker::offer_slow_motion(unsigned core, SlowMotion::Cue cue) {
  if (slow_motion_ && booted_) slow_motion_->offer(core, cue, machine_.cores()[core].clock());
}

void Checker::note_kernel_entry(unsigned core) {
  if (std::exchange(cores_[core].in_user_mode, false)) {
    offer_slow_motion(core, SlowMotion::Cue::KernelEntry);
  }
}

void Checker::note_user_return(unsigned core) {
  if (slow_motion_) slow_motion_->end(core);
  booted_ = cores_[core].in_user_mode = true;
  Thread& thread = *cores_[core].thread;
  ++thread.returns;
  thread.faulted = thread.leaves_program = false;
  thread.root = mmu(core).root();
  thread.asid = mmu(core).asid();
  thread.calls.drop_while([&](Virt frame) { return kernel_.owns(frame); });

  follow_root(core);
  if (const auto call = std::exchange(thread.call, std::nullopt)) {
    for (const Revocation& promise : kernel_.promises_of(*call)) {
      judge_return(core, promise, thread.call_began);
    }
  }
  judge_user_mode(core);
}

void Checker::note_context_write(unsigned core) {
  cores_[core].context_writer = machine_.cores()[core].code();
  offer_slow_motion(core, SlowMotion::Cue::ContextWrite);
}

void Checker::note_invalidation(unsigned core, const Invalidation& what, bool switches) {
  const Thread& thread = *cores_[core].thread;
  History::Issued issued{what, core, {machine_.cores()[core].code()}, &thread};
  for (unsigned at = 1; at < issued.trace.size() && at <= thread.calls.depth(); ++at) {
    issued.trace[at] = thread.calls.frame(at - 1);
  }
  history_.add(issued);

  const bool incidental =
      thread.changes_mappings() && !switches &&
      (suspects_.empty() || kernel_.context_of(trace(core)) != GuestKernel::Context::Interrupt);
  if (what.broadcast) {
    cores_[core].broadcasts.push_back({what, shadow_.now(), incidental});
  } else {
    shadow_.invalidate(1u << core, what, shadow_.now());
    clear_suspects(core, what, incidental);
  }
}

// A core that has left the address space need not hear of the request.
void Checker::note_flush_request(unsigned core) {
  history_.note_request();
  suspects_.note_request(cores_[core].thread.get());
  suspects_.forget_if(cores_[core].thread.get(), [&](const Leak& leak, Phys root) {
    return cores_[leak.core].thread->root != root;
  });
}

void Checker::note_completion(unsigned core) {
  for (const auto& [what, time, incidental] : cores_[core].broadcasts) {
    shadow_.invalidate(low_bits(cores_.size()), what, time);
    clear_suspects(core, what, incidental);
  }
  cores_[core].broadcasts.clear();
}

void Checker::clear_suspects(unsigned core, const Invalidation& what, bool incidental) {
  suspects_.note_invalidation(what,
                              {core, mmu(core).root(), cores_[core].thread.get(), incidental});
}

bool Checker::awaits_completion(const Entry& entry) const {
  return std::ranges::any_of(cores_, [&](const CoreState& state) {
    return std::ranges::any_of(state.broadcasts, [&](const Broadcast& each) {
      return entry.born <= each.shadow_time && !each.what.last_level &&
             each.what.removes(entry.cached);
    });
  });
}

void Checker::note_faulted_page(unsigned core, const Invalidation& what) {
  shadow_.forget_page(core, what);
  host_.forget_page(core, what.address);
}

void Checker::finish() {
  for (const Leak& leak : suspects_.convict(std::nullopt)) host_.report(leak);
}

}  // namespace pinfold
