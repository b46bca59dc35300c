// SPDX-License-Identifier: MIT
// A pool's small blocks. libshred and the S-compiler's runtime both include this.
//
// The driver supplies arenas, which are cut into runs of 1 KiB. A run holds blocks of one size, and
// one word records that size and which blocks are free. Those words stand at the arena's start.
//
// - Every record is in the pool, and none is in or beside a block. So code outside a shred cannot
//   write one, and no data in a block can pass for one.
// - Every change of a run is one atomic exchange. There is no lock for a preempted thread to hold,
//   or for a fault that ends a shred to leave behind.
// - Nothing here calls a library, since that call could be redirected.
#ifndef LIBSHRED_HEAP_H
#define LIBSHRED_HEAP_H

#include <pinfold/shreds.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RUN_BYTES 1024
// A block's size is a number of granules, from 1 to RUN_GRANULES.
#define GRANULE_BYTES SHREDS_ALIGN
#define RUN_GRANULES (RUN_BYTES / GRANULE_BYTES)
// A run's word has a bit for each free block, and above those the size. A new run's word is 0.
#define BLOCK_BITS 56
#define FREE_BLOCKS ((UINT64_C(1) << BLOCK_BITS) - 1)
// A place names a run: its index in its arena, and above that the arena's.
#define PLACE_BITS 24
#define PLACE_RUN ((1U << PLACE_BITS) - 1)

#define FAST inline __attribute__((always_inline))
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

// The start of arena 0. Zeros are an empty heap.
struct heap {
  uint64_t first_words[SHREDS_ARENA_BYTES(0) / RUN_BYTES];
  // Threads may lose each other's updates of these two. They only decide when the heap grows.
  uint32_t freed_granules, used_runs;
  uint32_t last_arena;
  struct {
    // The run that blocks of this size come from. It sweeps through the arenas.
    uint32_t place;
    // What freed_granules was when that sweep began.
    uint32_t freed_before;
  } sizes[RUN_GRANULES];
  // Each arena's distance from this one.
  uintptr_t offsets[SHREDS_ARENAS];
  // How many secure stacks the S-compiler's shreds have run on.
  uint32_t stacks;
};
_Static_assert(sizeof(struct heap) <= RUN_BYTES, "The records take the first run");
_Static_assert(SHREDS_ARENA_BYTES(SHREDS_ARENAS) / RUN_BYTES <= PLACE_RUN, "");

// The includer defines this. It returns the address of the current pool's arena, or NULL.
static void *make_arena(unsigned index);

// 65536 / granules, rounded up: a product with it gives a quotient, which ARM has no division for.
#define INVERSE(granules) ((65536 + (granules) - 1) / (granules))
#define INVERSES_4(n) INVERSE(n), INVERSE(n + 1), INVERSE(n + 2), INVERSE(n + 3)
#define INVERSES_16(n) INVERSES_4(n), INVERSES_4(n + 4), INVERSES_4(n + 8), INVERSES_4(n + 12)
static const uint32_t inverses[RUN_GRANULES + 1] = {0, INVERSES_16(1), INVERSES_16(17),
                                                    INVERSES_16(33), INVERSES_16(49)};

static inline unsigned blocks_in(unsigned granules, unsigned size) {
  return granules * inverses[size] >> 16;
}

static inline uint64_t empty_run(unsigned size) {
  unsigned blocks = size == 1 ? BLOCK_BITS : blocks_in(RUN_GRANULES, size);

  return (uint64_t)size << BLOCK_BITS | ((UINT64_C(1) << blocks) - 1);
}

// On a 32-bit machine, GCC would call its library for a whole word.
static inline unsigned first_free_block(uint64_t word) {
  if (sizeof(long) == sizeof word || (uint32_t)word) return __builtin_ctzl(word);
  return 32 + __builtin_ctzl(word >> 32);
}

static inline char *arena_at(struct heap *heap, unsigned index) {
  return (char *)((uintptr_t)heap + LOAD(heap->offsets[index]));
}

// The first run of an arena that its words do not take.
static inline uint32_t first_place(unsigned arena) {
  uint32_t bytes = SHREDS_ARENA_BYTES(arena) / RUN_BYTES * sizeof(uint64_t);

  return arena << PLACE_BITS | (bytes + RUN_BYTES - 1) / RUN_BYTES;
}

// `count` is a constant. The empty assembly keeps the compiler from calling memset() instead.
static FAST void zero_some(char *block, size_t first, int count) {
  typedef uint64_t __attribute__((may_alias)) half;
  half *at = (half *)(block + first * GRANULE_BYTES);

#pragma GCC unroll 8
  for (int i = 0; i < count; i++) {
    at[2 * i] = at[2 * i + 1] = 0;
    __asm__ volatile("" : : : "memory");
  }
}

// Stores from both ends overlap in the middle, which saves a loop for most sizes.
static FAST void zero_granules(char *block, size_t count) {
  if (count <= 2) {
    zero_some(block, 0, 1), zero_some(block, count - 1, 1);
  } else if (count <= 4) {
    zero_some(block, 0, 2), zero_some(block, count - 2, 2);
  } else if (count <= 8) {
    zero_some(block, 0, 4), zero_some(block, count - 4, 4);
  } else {
    for (size_t done = 0; done < count - 8; done += 8) zero_some(block, done, 8);
    zero_some(block, count - 8, 8);
  }
}

// Returns NULL unless that run has a free block of this size.
static inline void *take_block(struct heap *heap, uint32_t place, unsigned size) {
  char *arena = arena_at(heap, place >> PLACE_BITS);
  uint64_t *word = (uint64_t *)arena + (place & PLACE_RUN), seen = LOAD(*word);

  do {
    if (seen >> BLOCK_BITS != size || !(seen & FREE_BLOCKS)) return NULL;
  } while (!__atomic_compare_exchange_n(word, &seen, seen & (seen - 1), true, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED));

  char *run = arena + (place & PLACE_RUN) * RUN_BYTES;
  char *block = run + first_free_block(seen) * (size * GRANULE_BYTES);
  // It was wiped when it was freed, but a shred may have strayed into it since.
  zero_granules(block, size);
  return block;
}

// Gives a new or empty run to this size. One that another size is taking from stays with it.
static inline void adopt_run(struct heap *heap, uint32_t place, uint64_t *word, unsigned size) {
  uint64_t seen = LOAD(*word);
  unsigned old = seen >> BLOCK_BITS;

  if (seen && (seen != empty_run(old) || LOAD(heap->sizes[old - 1].place) == place)) return;
  if (__atomic_compare_exchange_n(word, &seen, empty_run(size), false, __ATOMIC_RELAXED,
                                  __ATOMIC_RELAXED) &&
      !old) {
    STORE(heap->used_runs, LOAD(heap->used_runs) + 1);
  }
}

// Starts a new sweep, if an eighth of the heap has been freed since the last one began. So the
// frees pay for the sweeps, and little free memory is passed over.
static inline bool restart_sweep(struct heap *heap, unsigned size) {
  uint32_t freed = LOAD(heap->freed_granules), *before = &heap->sizes[size - 1].freed_before;

  if (freed - LOAD(*before) <= LOAD(heap->used_runs) * (RUN_GRANULES / 8)) return false;
  STORE(*before, freed);
  return true;
}

// Threads that race here get the same arena from the driver.
static inline bool reach_arena(struct heap *heap, unsigned index) {
  uint32_t last = __atomic_load_n(&heap->last_arena, __ATOMIC_ACQUIRE);

  if (index <= last) return true;
  void *arena = make_arena(index);
  if (!arena) return false;
  STORE(heap->offsets[index], (uintptr_t)arena - (uintptr_t)heap);
  __atomic_compare_exchange_n(&heap->last_arena, &last, index, false, __ATOMIC_RELEASE,
                              __ATOMIC_RELAXED);
  return true;
}

// Looks for a block from this place on, and moves the size's own place there.
static __attribute__((noinline)) void *sweep(struct heap *heap, uint32_t place, unsigned size) {
  bool restarted = false;

  for (place = place ?: first_place(0);;) {
    unsigned arena = place >> PLACE_BITS, run = place & PLACE_RUN;
    bool past_end = run == SHREDS_ARENA_BYTES(arena) / RUN_BYTES;
    uint64_t *word = (uint64_t *)arena_at(heap, arena) + run;
    bool is_new = past_end ? arena == LOAD(heap->last_arena) : !LOAD(*word);

    if (is_new && !restarted && restart_sweep(heap, size)) {
      restarted = true;
      place = first_place(0);
    } else if (past_end) {
      if (!reach_arena(heap, arena + 1)) return NULL;
      place = first_place(arena + 1);
    } else {
      adopt_run(heap, place, word, size);
      void *block = take_block(heap, place, size);
      if (block) {
        __atomic_store_n(&heap->sizes[size - 1].place, place, __ATOMIC_RELEASE);
        return block;
      }
      place++;
    }
  }
}

// A zeroed block of at most RUN_BYTES, or NULL if the heap cannot grow.
static inline void *heap_alloc(struct heap *heap, size_t bytes) {
  unsigned size = (bytes + !bytes + GRANULE_BYTES - 1) / GRANULE_BYTES;
  uint32_t place = __atomic_load_n(&heap->sizes[size - 1].place, __ATOMIC_ACQUIRE);

  return take_block(heap, place, size) ?: sweep(heap, place, size);
}

// Wipes and frees a block. For any other address it returns false, and reads nothing there.
static FAST bool heap_free(struct heap *heap, void *block) {
  unsigned arena = __atomic_load_n(&heap->last_arena, __ATOMIC_ACQUIRE);
  uintptr_t offset;

  // The last arena holds about half of the blocks.
  while ((offset = (uintptr_t)block - (uintptr_t)arena_at(heap, arena)) >=
         SHREDS_ARENA_BYTES(arena)) {
    if (!arena--) return false;
  }

  uint64_t *word = (uint64_t *)((uintptr_t)block - offset) + offset / RUN_BYTES, seen = LOAD(*word);
  unsigned size = seen >> BLOCK_BITS, within = offset % RUN_BYTES;
  unsigned index = blocks_in(within / GRANULE_BYTES, size);
  bool fits = size && within + size * GRANULE_BYTES <= RUN_BYTES && index < BLOCK_BITS;
  if (!fits || index * size * GRANULE_BYTES != within) return false;

  uint64_t bit = UINT64_C(1) << index;
  if (seen & bit) return false;
  zero_granules(block, size);
  while (!__atomic_compare_exchange_n(word, &seen, seen | bit, true, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
    // Another thread may have freed it too.
    if (seen >> BLOCK_BITS != size || (seen & bit)) return false;
  }
  STORE(heap->freed_granules, LOAD(heap->freed_granules) + size);
  return true;
}

#undef FAST
#undef LOAD
#undef STORE

#endif
