// SPDX-License-Identifier: MIT
// What the library's files share.
#ifndef LIBSHRED_STATE_H
#define LIBSHRED_STATE_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// Read-only once it is set, or a stray write could switch protection off.
extern struct __attribute__((aligned(4096))) shred_driver {
  int device;
  // The policy is "none".
  bool unprotected;
  const struct shreds_listing *directory;
} shred_driver;

// The key of the pool that this thread has entered, or 0. Anyone can write it, so it is only a
// hint: an unknown key makes the library ask the driver, and another pool's leads to a fault.
extern __thread uint32_t shred_key __attribute__((tls_model("initial-exec")));

// Under "none", has the driver make the thread's pool. This reference also brings spool.c into
// every link that has shred.c, where it takes the place of the S-compiler's stand-ins.
void shred_make_pool(void);

// In libshred-user: answers a request of <pinfold/bound.h> for memory, as the system call would.
long shred_serve(unsigned long request, uintptr_t argument);

#pragma GCC visibility pop

// Calls fn(arg) on another stack, and clears every register that fn may have left changed.
void shred_call_on_stack(void *arg, void (*fn)(void *), void *stack_top);

#endif
