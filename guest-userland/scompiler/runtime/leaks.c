// SPDX-License-Identifier: MIT
// The check of a copy whose ends the compiler could not place.
#include <sys/param.h>

#include "top.h"

#define PAGE_BYTES 4096
// An origin that has been judged already. pass/origins.cc makes it too.
#define POOL_DATA ((const void *)-1)
// Small numbers, and those just below zero, are often kept in pointers.
#define SMALL_NUMBERS 0x10000

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

static INLINE bool in_own_slot(const void *address) {
  return slot_of((uintptr_t)address) == slot_of(stack_pointer());
}

__attribute__((noinline)) bool shred_slot_in_pool(const void *address) {
  uintptr_t slot = slot_of((uintptr_t)address);
  struct top *state = top();

  for (unsigned i = 0; i < state->asked && i < KNOWN_SLOTS; i++) {
    if (state->known[i] / 2 == slot) return state->known[i] % 2;
  }
  bool owned = ask_driver(SHREDS_BOUND_OWNS, (uintptr_t)address) == 1;
  state->known[state->asked++ % KNOWN_SLOTS] = 2 * slot + owned;
  return owned;
}

bool shred_owns(const void *address) {
  return is_protected() && (in_own_slot(address) || shred_slot_in_pool(address));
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

static INLINE bool is_pool_data(const char *from, size_t size) {
  if (from == POOL_DATA) return true;

  struct clean *local = clean_at(from);
  if (local) return size > local->start + local->size - (uintptr_t)from;
  return shred_owns(from) || (size > 1 && shred_owns(from + size - 1));
}

__attribute__((noinline)) bool __shred_is_pool_data(const void *from) {
  return is_pool_data(from, 1);
}

// Pool data is about to be written there. errno is in the pool, but only until the exit.
static INLINE void receive(const char *to, size_t size, const char *where, const char *why) {
  if (!shred_owns(to) || (size > 1 && !shred_owns(to + size - 1)) ||
      (uintptr_t)to - (uintptr_t)top() < TOP_BYTES) {
    __shred_stop_at(where, why);
  }
  struct clean *local = clean_at(to);
  if (!local) return;
  local->size = 0;
  if (!on_stack(to)) ((struct label *)local->start)[-1].soiled = true;
}

void shred_receive(const void *to, size_t size) {
  if (to && size && is_protected()) receive(to, size, NULL, "input is read into ordinary memory");
}

int64_t shred_disclose(int64_t value) { return value; }

__attribute__((cold, noinline)) void __shred_check(const char *to, const char *from, size_t size,
                                                   const char *where) {
  if (size && is_protected() && is_pool_data(from, size)) {
    receive(to, size, where, "pool data is copied to ordinary memory");
  }
}

// If this says no, __shred_check() decides.
__attribute__((always_inline)) bool __shred_stays_in_pool(const void *to) {
  return __builtin_expect(is_within_reach(to), true) || is_in_gap(to, to);
}

static __attribute__((pure, noinline)) bool is_open(const void *first, const void *last) {
  if (on_stack(first)) return !clean_at(first) && is_in_gap(first, last);
  return top()->reach && !on_stack(last) && shred_owns(first) && shred_owns(last);
}

// The same for `first` and the addresses that follow it in a loop.
__attribute__((always_inline)) bool __shred_walk_stays_in_pool(const char *first, intptr_t stride,
                                                               size_t steps) {
  if (steps >= STACK_BYTES / (size_t)__builtin_labs(stride)) return !is_protected();

  const char *last = (const char *)((uintptr_t)first + steps * stride);
  const char *low = stride > 0 ? first : last, *high = stride > 0 ? last : first;
  return is_plainly_open(low, high) || is_open(low, high);
}

__attribute__((always_inline)) void __shred_check_copy(const char *to, const char *from,
                                                       size_t size, const char *where) {
  if (!is_plainly_open(to, to + size - 1)) __shred_check(to, from, size, where);
}

// `from` is NULL for a value that was computed.
__attribute__((always_inline)) void __shred_check_value(bool stays, const char *to,
                                                        const char *from, const char *where) {
  if (!stays && from) __shred_check(to, from, 1, where);
}

static bool is_mapped(uintptr_t address) {
  unsigned char resident;

  return !shred_syscall(SYS_mincore, address & -PAGE_BYTES, 1, (long)&resident, 0, 0, 0);
}

// Whether it can be taken for a pointer without asking the kernel.
static INLINE bool is_address(const void *value) {
  uintptr_t number = (uintptr_t)value;

  return in_own_slot(value) || number + SMALL_NUMBERS < 2 * SMALL_NUMBERS ||
         number - (uintptr_t)__ehdr_start <= (uintptr_t)(_end - __ehdr_start);
}

// A pointer may be to the end of an array.
static __attribute__((noinline)) bool is_disguised_data(const void *from, const void *value) {
  return is_pool_data(from, 1) && !shred_owns(value) && !is_mapped((uintptr_t)value) &&
         !is_mapped((uintptr_t)value - 1);
}

// An origin that is null unless the pointer is pool data in disguise, as a union can make it.
__attribute__((always_inline)) const void *__shred_unless_address(const void *from,
                                                                  const void *value) {
  return from && is_protected() && !is_address(value) && is_disguised_data(from, value) ? from
                                                                                        : NULL;
}

__attribute__((cold, noinline)) void __shred_check_disguise(const char *to, const char *from,
                                                            const void *value, const char *where) {
  if (__shred_unless_address(from, value)) __shred_check(to, from, 1, where);
}

__attribute__((always_inline)) void __shred_check_pointer(bool stays, const char *to,
                                                          const char *from, const void *value,
                                                          const char *where) {
  if (!stays && from && !in_own_slot(value)) __shred_check_disguise(to, from, value, where);
}

__attribute__((pure, noinline)) const void *__shred_judge_all(const void *a, const void *b,
                                                              const void *c, const void *d,
                                                              const void *e) {
  const void *all[] = {a, b, c, d, e};

  for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
    if (all[i] && is_pool_data(all[i], 1)) return POOL_DATA;
  }
  return NULL;
}

// One origin for five. A loop that gathers bits asks only until it has met pool data.
__attribute__((always_inline)) const void *__shred_merge(const void *a, const void *b,
                                                         const void *c, const void *d,
                                                         const void *e) {
  if (__builtin_expect(a == POOL_DATA, true)) return POOL_DATA;
  if (!a && !c && !d && !e) return b;
  return b && __shred_stays_in_pool(b) ? POOL_DATA : __shred_judge_all(a, b, c, d, e);
}

static __attribute__((pure, noinline)) const void *judge(const void *from, size_t size) {
  return is_pool_data(from, size) ? POOL_DATA : NULL;
}

// An origin that says the same after locals have come or gone.
__attribute__((always_inline)) const void *__shred_settle(const void *from, size_t size) {
  return from && may_be_clean(from) ? judge(from, size) : from;
}

__attribute__((always_inline)) const void **__shred_origin(int index) {
  return &top()->origins[index];
}
