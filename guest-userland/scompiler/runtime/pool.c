// SPDX-License-Identifier: MIT
// Blocks in the pool, and the variables that live in them.
#include <errno.h>
#include <shred.h>

#include "top.h"

void *spool_alloc(size_t size) {
  uintptr_t block = has_pool() ? (uintptr_t)ask_driver(SHREDS_BOUND_ALLOC, size)
                               : (uintptr_t)__shred_plain_alloc(size) ?: (uintptr_t)-ENOMEM;

  if (block > (uintptr_t)-4096) {
    top()->error = -block;
    return NULL;
  }
  // The pool may have grown into a slot that was known as ordinary.
  if (!shred_owns((void *)block) || size >= SHREDS_BOUND_SLOT_BYTES) top()->asked = 0;
  return (void *)block;
}

void spool_free(void *block) {
  if (!block) return;
  if (!has_pool()) {
    __shred_plain_free(block);
  } else if (ask_driver(SHREDS_BOUND_FREE, (uintptr_t)block)) {
    top()->error = EINVAL;
  }
}

// Just below a variable. Its address is kept at `home`, in ordinary memory, where anyone can change
// it and a child of fork() inherits it without the pool. This tells a true one.
struct label {
  void **home;
  void *block;
};

static struct label *label_of(void **home, void *variable) {
  struct label *label = (struct label *)variable - 1;

  return variable && (!has_pool() || shred_owns(label)) && label->home == home ? label : NULL;
}

// Makes it at its first use. `initial` is NULL for zeros.
void *__shred_variable(void **home, size_t size, size_t alignment, const void *initial) {
  void *known = __atomic_load_n(home, __ATOMIC_ACQUIRE);

  while (!label_of(home, known)) {
    char *block = spool_alloc(SHREDS_ALIGN + alignment + size);
    if (!block) shred_stop("the pool has no room for a variable");

    char *made = __builtin_align_up(block + SHREDS_ALIGN, alignment);
    ((struct label *)made)[-1] = (struct label){home, block};
    if (initial) __builtin_memcpy(made, initial, size);
    if (__atomic_compare_exchange_n(home, &known, made, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
      return made;
    }
    spool_free(block);
  }
  return known;
}

void __shred_release(void **home) {
  struct label *label = label_of(home, *home);

  if (label) spool_free(label->block);
}
