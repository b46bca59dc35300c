// SPDX-License-Identifier: MIT
// Keeps the origins of values: see pass/origins.h.
#include "places.h"

SLOW_PATH __attribute__((pure)) const void *__shred_judge_all(const void *a, const void *b,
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
  return b && is_plainly_open(b, b) ? POOL_DATA : __shred_judge_all(a, b, c, d, e);
}

static SLOW_PATH __attribute__((pure)) const void *judge(const void *from, size_t size) {
  return is_pool_data(from, size) ? POOL_DATA : NULL;
}

// An origin that says the same after locals have come or gone.
__attribute__((always_inline)) const void *__shred_settle(const void *from, size_t size) {
  return from && may_be_clean(from) ? judge(from, size) : from;
}

__attribute__((always_inline)) const void **__shred_origin(int index) {
  return &top()->origins[index];
}
