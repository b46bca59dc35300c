// SPDX-License-Identifier: MIT
#include "places.h"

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

// If this says no, __shred_check() decides.
__attribute__((always_inline)) bool __shred_stays_in_pool(const void *to) {
  return __builtin_expect(is_within_reach(to), true) || is_in_gap(to, to);
}

static SLOW_PATH __attribute__((pure)) bool is_open(const void *first, const void *last) {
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
