// SPDX-License-Identifier: MIT
// A thread's own state.
#ifndef LIBSHRED_USER_THREAD_H
#define LIBSHRED_USER_THREAD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct thread {
  // From the start of an entry to the end of the exit. Handlers of signals wait meanwhile.
  volatile bool is_busy;
  // It will leave its shred if it ends in one.
  bool is_watched;
  // What the policy is told of it, and of its entry.
  unsigned number, hint;
  // The pool that it has open, or NULL.
  struct pool *pool;
  // The domain that it has pinned for that, or VISITING; and the kind of its pin.
  int domain;
  unsigned pin;
  // Whose secure stack it has borrowed, or NULL.
  struct extent *stack;
  // Bit N-1 is set if signal N is blocked only until the shred ends.
  volatile uint64_t deferred;
  // Where its handlers run, once it has used a secure stack.
  stack_t signal_stack;
  bool owns_signal_stack;
};

#pragma GCC visibility push(hidden)

extern __thread struct thread shred_self __attribute__((tls_model("initial-exec")));

// In entries.c. The first is called once, as the program starts.
void shred_watch_threads(void);
// Ends the thread's shred, on whichever stack.
void shred_leave(void);

// In signals.c. The first must precede each move to a secure stack, and fails without memory.
bool shred_prepare_signals(void);
void shred_resume_signals(void);
void shred_free_signal_stack(void);

#pragma GCC visibility pop

#endif
