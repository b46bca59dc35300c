// SPDX-License-Identifier: MIT
// Working on a stopped variant. If it turns out to be dead, none of these returns.
#ifndef MVEE_TRACING_H
#define MVEE_TRACING_H

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "monitor.h"

#define CALL_STOP (SIGTRAP | 0x80)
#define SYSCALL_BYTES 2

static inline bool is_error(long result) { return result < 0 && result > -4096; }

void trace(struct variant *v, enum __ptrace_request request, uint64_t address, const void *data);
// Returns false if it is gone.
bool seize(struct variant *v);
// Returns the status of its next stop.
int await_stop(struct variant *v);

// Lets it run from its `regs` to the next rendezvous, taking this signal if it is not 0.
void resume(struct variant *v, int signal);
// The same, with the registers that it stopped with.
void carry_on(struct variant *v, int signal);

unsigned long long *argument(struct user_regs_struct *regs, int index);

// Makes a system call in the variant, and returns the kernel's result. Leaves `regs` alone.
#define call_in(v, ...) call_with(v, (const uint64_t[7]){__VA_ARGS__})
long call_with(struct variant *v, const uint64_t number_and_arguments[7]);
// Its halves. A signal that is sent between them interrupts the call.
void begin_call(struct variant *v, const uint64_t number_and_arguments[7]);
long finish_call(struct variant *v);
// The second half of a call of the program's own, during which its other threads may have turns.
long finish_leaders_call(void);
// The same, for a call that cannot fail unless the monitor is wrong.
#define must_in(v, number, ...) succeeded(call_in(v, number, __VA_ARGS__), number)
long succeeded(long result, uint64_t call);
// Makes the call at whose entry it stopped, with the arguments that it gave.
long make_own_call(struct variant *v);
// Runs it on the spot until it stops with a signal, which it returns, or has none to take.
int next_signal(struct variant *v);

// These return how many bytes they moved before an address that the variant cannot use.
size_t peek(struct variant *v, uint64_t address, void *to, size_t bytes);
size_t poke(struct variant *v, uint64_t address, const void *from, size_t bytes);
// Also writes to code.
void poke_code(struct variant *v, uint64_t address, const void *from, size_t bytes);
// Formats into a buffer that lasts for seven more calls.
PRINTS const char *text(const char *format, ...);
// Returns the address of a copy in the variant's scratch pages.
uint64_t lend(struct variant *v, const char *string);

// A descriptor of the monitor's for the leader's open file.
int borrow_descriptor(int leaders);
// Opens the leader's file in a follower.
long reopen(struct variant *v, int leaders, int flags);

// A number from a thread's status in /proc, with a format such as "FDSize: %lu". 0 if it is gone.
uint64_t status_of(pid_t thread, const char *format);

struct area {
  uint64_t start, end;
  char rights[5];
  char path[256];
};
// From /proc. The list ends with a `start` of 0, and lasts until the next call.
const struct area *areas_of(const struct variant *v);

#endif
