// SPDX-License-Identifier: MIT
// Tells what an address holds: ordinary memory, a clean local, or pool data.
#ifndef SCOMPILER_PLACES_H
#define SCOMPILER_PLACES_H

#include <sys/param.h>

#include "top.h"

// For what an inlined check calls when its quick test fails. Such a function saves the registers
// itself, so that the caller need not. Clang has no such convention for 32-bit ARM.
#ifdef __x86_64__
#define SLOW_PATH __attribute__((noinline, preserve_most))
#else
#define SLOW_PATH __attribute__((noinline))
#endif

// An origin that has been judged already. pass/origins.cc makes it too.
#define POOL_DATA ((const void *)-1)

static INLINE bool in_own_slot(const void *address) {
  return slot_of((uintptr_t)address) == slot_of(stack_pointer());
}

static INLINE bool may_be_clean(const void *address) { return on_stack(address) || !top()->reach; }

// On the stack, a search that finds nothing notes the gap that the address is in.
static INLINE struct clean *clean_at(const void *address) {
  uintptr_t at = (uintptr_t)address, below = stack_pointer() & -STACK_BYTES,
            above = (uintptr_t)top();

  if (!may_be_clean(address)) return NULL;
  for (struct clean *local = top()->clean; local; local = local->next) {
    uintptr_t end = local->start + local->size;

    if (!local->size) continue;
    if (local->start > at) {
      above = MIN(above, local->start);
    } else if (end <= at) {
      below = MAX(below, end);
    } else {
      return local;
    }
  }
  if (on_stack(address)) top()->gap_start = below, top()->gap_end = above;
  return NULL;
}

static INLINE bool is_within_reach(const void *address) {
  return ((uintptr_t)address ^ stack_pointer()) - STACK_BYTES < top()->reach;
}

static INLINE bool is_in_gap(const void *first, const void *last) {
  return (uintptr_t)first >= top()->gap_start && (uintptr_t)last < top()->gap_end;
}

// A quick test that a range is in the pool and has no clean local. It may say no without cause.
static INLINE bool is_plainly_open(const void *first, const void *last) {
  return (is_within_reach(first) && is_within_reach(last)) || is_in_gap(first, last);
}

// A shred soils only its own thread's locals, so a copy from another thread would go unnoticed.
static INLINE bool is_in_doubt(const struct clean *local) {
  return local->escapes && shred_pool_is_shared();
}

static INLINE bool is_pool_data(const char *from, size_t size) {
  if (from == POOL_DATA) return true;
  // No pool data can be copied there.
  if (from == (const char *)&top()->error && size <= sizeof top()->error) return false;

  struct clean *local = clean_at(from);
  if (local) return size > local->start + local->size - (uintptr_t)from || is_in_doubt(local);
  return shred_owns(from) || (size > 1 && shred_owns(from + size - 1));
}

#endif
