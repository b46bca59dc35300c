// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

#include "hw/checker/guest.h"

namespace pinfold {

// One of the guest's threads, or of its kernel's.
struct Thread {
  CallStack calls;
  bool running = false;
  bool exiting = false;
  // It is in execve(), and will not go back to its old program.
  bool leaves_program = false;
  // How often it has gone back to user mode.
  std::uint64_t returns = 0;
  // The page tables under which it last did. None for a kernel thread, or once it is exiting.
  std::optional<Phys> root;
  // The ASID that they had then.
  Asid asid{};
  // It is in the kernel because it faulted in user mode.
  bool faulted = false;
  // The one that it is in, and when that began.
  std::optional<MappingCall> call;
  std::uint64_t call_began = 0;

  // If so, its invalidations are meant for its own changes.
  bool changes_mappings() const { return call || faulted || exiting; }
};

// A store to a descriptor, or the loading of other page tables under an ASID.
struct Change {
  unsigned core;
  Trace trace;
  // Null for the loading of tables, which leaves no time for an invalidation.
  std::shared_ptr<const Thread> thread;
  std::uint64_t returns_before = 0;
  // Its place among the invalidations and requests for them: see History.
  std::uint64_t time = 0;
  GuestKernel::Context context = GuestKernel::Context::Thread;

  // An interrupt only borrows its thread, which does not answer for it.
  bool is_by(const Thread* other) const {
    return thread.get() == other && context != GuestKernel::Context::Interrupt;
  }
  // Has its thread gone back to user mode?
  bool overdue() const {
    return !thread || (is_by(thread.get()) && thread->returns > returns_before);
  }
  // May its thread still be on its way to the invalidation?
  bool thread_at_work() const {
    return !overdue() && is_by(thread.get()) && (thread->running || thread->root.has_value());
  }
};

using Changes = std::vector<std::shared_ptr<const Change>>;

}  // namespace pinfold
