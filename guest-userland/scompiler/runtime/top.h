// SPDX-License-Identifier: MIT
// A shred's own state, at the top of its stack. Ordinary memory could not be trusted with it.
#ifndef SCOMPILER_TOP_H
#define SCOMPILER_TOP_H

#include <pinfold/bound.h>
#include <sys/syscall.h>

#include "inside.h"
#include "layout.h"

#define INLINE inline __attribute__((always_inline))
#define KNOWN_SLOTS 8
#define ORIGINS 16
// As kPaddingBytes in pass/clean_locals.h.
#define PADDING_BYTES 16

// A local variable that holds no pool data, though it is in the pool.
struct clean {
  struct clean *next;
  uintptr_t start, size;
  // Its address is stored where another thread might find it.
  bool escapes;
};

// Just below a variable that lives in a block.
struct label {
  // The ordinary pointer to the variable, if it lasts from shred to shred. Anyone can change that
  // one, and a child of fork() inherits it without the pool. This tells a true one.
  void **home;
  // For a large local instead, the label of its function's previous one.
  struct label *previous;
  void *block;
  // Pool data has been copied into it, in this shred or an earlier one.
  bool soiled;
};

struct top {
  // The gate writes this one.
  void *ordinary_sp;
  int error, pool;
  // The pool's heap, and the last of its arenas that `known` allows for. A secure stack stays with
  // its pool, so only the first shred on it asks for the heap.
  struct heap *heap;
  unsigned last_arena;
  // The driver's latest answers on slots, each as 2 * slot + whether it is the pool's.
  // They are volatile so that a function which only fills this cache can count as pure.
  volatile unsigned asked;
  volatile uintptr_t known[KNOWN_SLOTS];
  struct clean *clean;
  // A part of the stack in which no local is clean. Like `known`, it is a cache.
  volatile uintptr_t gap_start, gap_end;
  // How much of the stack's slot, besides the stack, is sure to hold no clean local: all or
  // nothing.
  uintptr_t reach;
  // The file and line of the latest call of the library.
  const char *place;
  // Where the values were loaded from that a call is passing, and the last one has returned.
  const void *origins[ORIGINS];
};
_Static_assert(sizeof(struct top) <= TOP_BYTES, "");

static INLINE uintptr_t stack_pointer(void) {
  uintptr_t sp;

#ifdef __arm__
  __asm__("mov %0, sp" : "=r"(sp));
#elif defined(__x86_64__)
  __asm__("mov %%rsp, %0" : "=r"(sp));
#else
#error "This code has not been ported to this architecture"
#endif
  return sp;
}

static INLINE bool on_stack(const void *address) {
  return ((uintptr_t)address ^ stack_pointer()) < STACK_BYTES;
}

static INLINE bool is_protected(void) { return stack_pointer() & STACK_BYTES; }

static INLINE struct top *top(void) {
  return (struct top *)((stack_pointer() | (STACK_BYTES - 1)) + 1 - TOP_BYTES);
}

static INLINE void expect_clean_blocks(void) {
  if (is_protected()) top()->reach = 0;
}

// Only under "none" does the driver read the pool's number.
static INLINE long ask_driver(long request, uintptr_t argument) {
  return shred_syscall(SYS_prctl, SHREDS_PRCTL_BOUND, request, argument, top()->pool, 0, 0);
}

static INLINE uintptr_t slot_of(uintptr_t address) { return address / SHREDS_BOUND_SLOT_BYTES; }

// A null `where` stands for top()->place.
_Noreturn void __shred_stop_at(const char *where, const char *why);

// Finds the pool's heap, and counts this secure stack there.
void shred_join_pool(void);

// Whether shreds of two threads have ever been in the pool at once.
bool shred_pool_is_shared(void);

// Unlike shred_owns(), this answers under "none" too.
bool shred_in_pool(const void *address);

// Whether the driver counts this address to the pool. It answers under "none" too.
bool shred_slot_in_pool(const void *address);

#endif
