// SPDX-License-Identifier: MIT
// System calls in lockstep. table.c says what each one's arguments are, and who makes it.
#ifndef MVEE_CALLS_H
#define MVEE_CALLS_H

#include "monitor.h"

enum kind {
  UNUSED,
  INT,
  LONG,       //
  WORD,       // a pointer of which only the place is compared
  POINTER,    // the same, but the kernel follows it, so it may be to shared memory
  STRING,     //
  STRINGS,    // as argv
  IN,         // these four are `unit` bytes, times the argument `count` if there is one
  OUT,        //
  IN_OUT,     //
  WORDS,      // an input in which each word may be a pointer
  FILLED,     // an output of `unit` bytes times the result
  GATHER,     // an iovec
  SCATTER,    //
  SENT,       // a msghdr
  RECEIVED,   //
  ADDRESS,    // of a socket, with its length next
  SIZED,      // an output, with a pointer to its length next
  POLLED,     // an array of pollfd
  SELECTED,   // an fd_set
  LOCK,       // a struct flock, which is an output too if there is a `unit`
  EVENT,      // an epoll_event
  EVENTS,     // as many of them as the result says
  NOTICE,     // a sigevent
  STAMPS,     // a file's two times
  STACK,      // a stack_t
  MASK_PAIR,  // a pointer to a signal mask, and its size
};

struct argument {
  enum kind kind;
  unsigned short unit;
  // From 1, or 0 for none.
  unsigned char count;
};

enum {
  // A signal that was pending may be due afterwards.
  UNBLOCKS = 1,
  // Its outputs are written even if a signal interrupts it.
  OUTPUT_IF_INTERRUPTED = 2,
  // Its fourth argument is a timeout in milliseconds, which the kernel does not count down.
  TIMED = 4,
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
const char *call_name(uint64_t number);

// All variants are at the entry of a call.
void on_call(void);

// For handlers: the leader's argument; its making the call for all; and the return with a result.
uint64_t given(int index);
long leader_calls(void);
void finish(long result);

// The leader makes it, and the others get its results. Each makes it for itself. Nobody does.
void once(void), in_each(void), missing(void);
void on_exit_call(void), on_sigreturn(void), on_set_tid_address(void), on_open(void), on_kill(void);

// arguments.c
// For a pointer that the kernel would follow, and that cannot be given the leader's view.
void refuse_shared(uint64_t pointer);
void compare_arguments(const struct call *call);
// Copies the leader's bytes to the same place in each follower.
void replicate(uint64_t address, size_t bytes);
void replicate_outputs(const struct call *call, long result);

#endif
