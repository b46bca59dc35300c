// SPDX-License-Identifier: MIT
// Signals from outside count only in the leader, and all variants take them at one system call.
#ifndef MVEE_SIGNALS_H
#define MVEE_SIGNALS_H

#include <errno.h>
#include <setjmp.h>

#include "monitor.h"

// An interrupted call's results, which only a tracer sees: Linux's include/linux/errno.h.
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };

static inline bool is_restart(long result) {
  return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

static inline bool is_interrupted(long result) { return is_restart(result) || result == -EINTR; }

// Whether an instruction raised it.
bool is_fault(const siginfo_t *signal);

// The variant has stopped with `signal`, at a point that the others cannot be brought to.
void put_off_signal(struct variant *v);
// The same while it ran freely. Resumes it.
void signal_arrived(struct variant *v);
// Makes those that were put off pending again.
void raise_put_off(void);
void forget_signals(void);

// Whether return_from_call() would look for one, after a call with this result.
bool signal_may_be_due(long result, bool may_unblock);
// Resumes all variants after a call, whose result is in their `regs`, through a handler if a signal
// is due. `mask` is the leader's pointer to the mask that the call put in force, or 0.
void return_from_call(bool may_unblock, uint64_t mask);
// Whether the last return_from_call() sent the variants back into the call, unknown to the program.
// Says so once.
bool take_repeat(void);
// All variants are stopped at one instruction, which raises this signal. `address` is the leader's.
void raise_fault(int signal, int code, uint64_t address);

// The monitor's own: a tick each second, and the faults of an access that it makes for the program.
void handle_own_signals(void);
void tick_every(long microseconds);
extern volatile sig_atomic_t ticked;
// While this is set, a fault jumps there with the signal's number, and leaves these.
extern sigjmp_buf *on_own_fault;
extern int own_fault_code;
extern uint64_t own_fault_address;

#endif
