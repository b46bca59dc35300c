// SPDX-License-Identifier: MIT
// The variables that live in blocks: those that outlast a shred, and those too large for its stack.
#include <shred.h>

#include "top.h"

// What the passes leave to the deepest chain of calls, and some more for saved registers.
#define RESERVED_BYTES (160 << 10)
#define SLACK_BYTES (16 << 10)

static struct label *label_at(void *variable) { return (struct label *)variable - 1; }

static char *make_variable(size_t size, size_t alignment, const char *where) {
  size_t before = __builtin_align_up(sizeof(struct label), SHREDS_ALIGN);
  char *block = size < SIZE_MAX / 2 ? spool_alloc(before + alignment + size) : NULL;
  if (!block) __shred_stop_at(where, "the pool has no room for a variable");

  char *made = __builtin_align_up(block + before, alignment);
  label_at(made)->block = block;
  return made;
}

static bool belongs_to(void **home, void *variable) {
  return variable && shred_in_pool(label_at(variable)) && label_at(variable)->home == home;
}

// Makes it at its first use. `initial` is NULL for zeros.
void *__shred_variable(void **home, size_t size, size_t alignment, const void *initial) {
  void *known = __atomic_load_n(home, __ATOMIC_ACQUIRE);

  while (!belongs_to(home, known)) {
    char *made = make_variable(size, alignment, NULL);

    label_at(made)->home = home;
    if (initial) __builtin_memcpy(made, initial, size);
    if (__atomic_compare_exchange_n(home, &known, made, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
      return made;
    }
    spool_free(label_at(made)->block);
  }
  return known;
}

// The program did not ask for this one to be in the pool, so it must not silently lose its value.
void *__shred_local(void **home, size_t size, size_t alignment, const void *initial) {
  void *known = *(void *volatile *)home;

  if (belongs_to(home, known)) return known;
  if (known) shred_stop("a local was in a pool that this process does not have, as after fork()");
  // Another thread could have aimed `initial` at the pool.
  char *made = __shred_variable(home, size + PADDING_BYTES, alignment, NULL);
  if (initial) __builtin_memcpy(made, initial, size);
  label_at(made)->soiled |= initial && (shred_owns(initial) || shred_owns(initial + size - 1));
  return made;
}

void __shred_release(void **home) {
  if (belongs_to(home, *home)) spool_free(label_at(*home)->block);
  *home = NULL;
}

void __shred_wipe(void **home, size_t size) {
  void *known = *(void *volatile *)home;

  if (belongs_to(home, known)) {
    __builtin_memset(known, 0, size);
    label_at(known)->soiled = false;
  } else {
    *home = NULL;
  }
}

// The optimiser may reuse an earlier answer of stack_pointer(), from before the stack grew.
static INLINE size_t stack_left(void) {
  uintptr_t sp;

#ifdef __arm__
  __asm__ volatile("mov %0, sp" : "=r"(sp));
#elif defined(__x86_64__)
  __asm__ volatile("mov %%rsp, %0" : "=r"(sp));
#else
#error "This code has not been ported to this architecture"
#endif
  return sp % STACK_BYTES;
}

__attribute__((always_inline)) void __shred_need_stack(size_t bytes, const char *where) {
  if (stack_left() < bytes + SLACK_BYTES) {
    __shred_stop_at(where, "this recursion is too deep for the secure stack");
  }
}

// How much of the stack an array of variable length gets: all that it needs, or nothing.
__attribute__((always_inline)) size_t __shred_room_for(size_t size) {
  return size < STACK_BYTES && stack_left() > size + RESERVED_BYTES ? size : 0;
}

// Returns `place`, if that has room. `blocks` lists those of the calling function.
void *__shred_large_local(struct label **blocks, void *place, size_t room, size_t size,
                          size_t alignment, const char *where) {
  if (place && room == size) return place;

  char *made = make_variable(size, alignment, where);
  label_at(made)->previous = *blocks;
  *blocks = label_at(made);
  expect_clean_blocks();
  return made;
}

// Frees those that were made after `kept`. The address of the list itself keeps all.
void __shred_free_blocks(struct label **blocks, const void *kept) {
  while (*blocks && *blocks != kept && kept != blocks) {
    struct label *last = *blocks;

    *blocks = last->previous;
    spool_free(last->block);
  }
}
