// SPDX-License-Identifier: MIT
// A heap's memory, in spans of 64 KiB. All that is known about it is kept elsewhere, so a view can
// allocate where it may not write, and no overflow of a block reaches the allocator.
#ifndef LIBSMV_SPANS_H
#define LIBSMV_SPANS_H

#include <pinfold/smv.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SPAN_BYTES 0x10000UL
#define SPAN_BLOCKS_MAX 512
#define SIZE_CLASSES 36
#define HEAP_BYTES_MAX (1UL << 30)
// A block of this size has slots of its own, which go back to the kernel with it.
#define OWN_SLOTS_BYTES (8UL << 20)

// Heaps in domain 0 lie just below the arena, or anywhere if that is the whole address space.
#define HEAPS_START (SMV_ARENA_START ? SMV_ARENA_START - 2 * HEAP_BYTES_MAX : 0)
#define HEAPS_BYTES (SMV_ARENA_END - HEAPS_START)

// A heap for each domain, and one for libc and this library, which every view can reach.
#define RUNTIME_HEAP SMV_MAX_DOMAINS

enum span_kind { SPAN_INSIDE, SPAN_FREE, SPAN_SMALL, SPAN_LARGE, SPAN_OWN_SLOTS };

// Spans form runs. The first has a kind and a length, and so has the last if the run is free.
struct span {
  uint8_t kind, size_class;
  // For a span of small blocks. From the index `first`, `fresh` of them were ever handed out.
  uint16_t first, capacity, used, fresh, first_free;
  uint32_t block_bytes, inverse;
  uint32_t length;
  struct span *next, **link;
  // For each block: its state, or the next free one.
  uint16_t blocks[SPAN_BLOCKS_MAX];
};

struct heap {
  pthread_mutex_t lock;
  struct span *free_runs;
  struct span *with_room[SIZE_CLASSES];
  size_t blocks, bytes;
  uintptr_t low, high;
} __attribute__((aligned(64)));

extern struct heap heaps[RUNTIME_HEAP + 1];
// By address from HEAPS_START. An owner is a heap's index plus 1.
extern struct span *span_table;
extern uint16_t slot_owners[HEAPS_BYTES / SMV_SLOT_BYTES];

// NULL for memory that is in no heap.
static inline struct heap *heap_of(const void *address) {
  uintptr_t offset = (uintptr_t)address - HEAPS_START;
  unsigned owner = offset < HEAPS_BYTES ? slot_owners[offset / SMV_SLOT_BYTES] : 0;

  return owner ? &heaps[owner - 1] : NULL;
}

static inline struct span *span_of(const void *address) {
  return &span_table[((uintptr_t)address - HEAPS_START) / SPAN_BYTES];
}

static inline char *span_start(const struct span *span) {
  return (char *)HEAPS_START + (size_t)(span - span_table) * SPAN_BYTES;
}

void span_push(struct span **list, struct span *span);
void span_unlink(struct span *span);

// Reserves the table and the runtime's heap, if that is not done yet. False if it cannot.
bool spans_prepare(void);
// Lets every view reach both. Returns 0 or -1.
int spans_open(void);

// These need the heap's lock. The run is SPAN_LARGE or SPAN_OWN_SLOTS; or NULL, with errno.
struct span *spans_take(struct heap *heap, size_t bytes);
void spans_give_back(struct heap *heap, struct span *run);
// The heap's domain is gone.
void spans_forget(struct heap *heap);

#endif
