// SPDX-License-Identifier: MIT
// Keeps the list of clean locals: see pass/clean_locals.h.
#include "places.h"

#define ALWAYS_INLINE __attribute__((always_inline))

ALWAYS_INLINE struct clean *__shred_clean_list(void) { return top()->clean; }
ALWAYS_INLINE void __shred_restore_clean_list(struct clean *list) { top()->clean = list; }

ALWAYS_INLINE void __shred_push_clean(struct clean *record, const void *start, size_t size,
                                      bool escapes) {
  *record = (struct clean){top()->clean, (uintptr_t)start, size, escapes};
  top()->clean = record;
  if (top()->gap_start < record->start + size) top()->gap_start = record->start + size;
}

// A local whose address escapes does not move into a block.
void __shred_push_block(struct clean *record, const void *variable, size_t size) {
  if (((const struct label *)variable)[-1].soiled) return;
  __shred_push_clean(record, variable, size, false);
  expect_clean_blocks();
}

// `list` is a va_list that has just been started, as the architecture's ABI lays it out.
void __shred_push_arguments(struct clean records[2], void *const *list, const void *origin,
                            size_t size) {
  if (origin && is_pool_data(origin, 1)) return;
#ifdef __arm__
  __shred_push_clean(&records[0], list[0], size, false);
#elif defined(__x86_64__)
  // Those on the stack, and the six general and eight vector registers.
  __shred_push_clean(&records[0], list[1], size, false);
  __shred_push_clean(&records[1], list[2], 6 * 8 + 8 * 16, false);
#else
#error "This code has not been ported to this architecture"
#endif
}
