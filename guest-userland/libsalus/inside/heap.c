/* SPDX-License-Identifier: MIT */
/* A compartment's heap, in its private section: a free list for each power of two. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Or calloc() becomes a call of itself. */
#pragma GCC optimize("no-optimize-strlen")

/* A page costs nothing until it is touched. */
#define HEAP_BYTES (1 << 20)
#define SMALLEST 16
#define CLASSES 17

/* In front of each block, which is SMALLEST << class bytes long. */
struct header {
  _Alignas(SMALLEST) struct header *next_free;
  unsigned class;
};

static _Alignas(SMALLEST) char heap[HEAP_BYTES];
static size_t used;
static struct header *free_blocks[CLASSES];
/* It spins, since the compartment may have no system call to wait with. */
static atomic_flag busy;

static void lock(void) {
  while (atomic_flag_test_and_set_explicit(&busy, memory_order_acquire)) continue;
}

static void unlock(void) { atomic_flag_clear_explicit(&busy, memory_order_release); }

void *malloc(size_t bytes) {
  if (bytes > HEAP_BYTES) return NULL;
  const unsigned class = bytes <= SMALLEST ? 0 : 32 - __builtin_clz((bytes - 1) / SMALLEST);
  const size_t whole = sizeof(struct header) + (SMALLEST << class);

  lock();
  struct header *block = free_blocks[class];
  if (block) {
    free_blocks[class] = block->next_free;
  } else if (whole <= HEAP_BYTES - used) {
    block = (struct header *)(heap + used);
    block->class = class;
    used += whole;
  }
  unlock();
  return block ? block + 1 : NULL;
}

void *calloc(size_t count, size_t each) {
  size_t bytes;
  void *memory = __builtin_mul_overflow(count, each, &bytes) ? NULL : malloc(bytes);

  return memory ? memset(memory, 0, bytes) : NULL;
}

void free(void *memory) {
  if (!memory) return;
  struct header *block = (struct header *)memory - 1;

  lock();
  block->next_free = free_blocks[block->class];
  free_blocks[block->class] = block;
  unlock();
}
