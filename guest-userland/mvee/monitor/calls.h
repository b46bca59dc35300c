// SPDX-License-Identifier: MIT
// System calls in lockstep. table.c says what each one's arguments are, and who makes it.
#ifndef MVEE_CALLS_H
#define MVEE_CALLS_H

#include "../common/arguments.h"
#include "monitor.h"

enum {
  // A signal that was pending may be due afterwards.
  UNBLOCKS = 1,
  // Its outputs are written even if a signal interrupts it.
  OUTPUT_IF_INTERRUPTED = 2,
  // Its fourth argument is a timeout in milliseconds, which the kernel does not count down.
  TIMED = 4,
  // Under relaxed monitoring, the agents compare it and the leader makes it with no stop.
  HARMLESS = 8,
  // The same, but the leader alone stops, and the monitor compares it too.
  VOUCHED = 16,
  // With HARMLESS: it sends no data out, so the others may compare it after the leader has made it.
  // They then cannot decline, so no byte of its inputs may be padding.
  LEADS = 32,
};

struct call {
  const char *name;
  // Ends by calling finish(), or by resuming the variants in some other way.
  void (*handle)(void);
  struct argument arguments[6];
  int flags;
  // The argument, from 1, that is a signal mask for the time of the call.
  int mask;
};

// With the request decided, where the arguments depend on one. Refuses a call that has no row.
struct call describe_call(uint64_t number);
// The same for the agent, which knows no requests. A call without a row has no flags.
struct call describe_for_agent(uint64_t number);
const char *call_name(uint64_t number);

// All variants are at the entry of a call.
void on_call(void);

// For handlers: the leader's argument; its making the call for all; and the return with a result.
uint64_t given(int index);
long leader_calls(void);
void finish(long result);
// For a call that each makes: this variant and the leader have their results in %rax.
void compare_result(const struct variant *v);

// The leader makes it, and the others get its results. Each makes it for itself. Nobody does.
void once(void), in_each(void), missing(void);
void on_exit_group(void), on_sigreturn(void), on_open(void), on_kill(void), on_signal_wait(void);
// Whether the leader is at an open() that no variant may make.
bool opens_layout(void);

#endif
