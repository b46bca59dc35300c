// SPDX-License-Identifier: MIT
#include "pool_heap.h"

#include <string.h>

#include "workload.h"

// It lies just before its block.
struct header {
  _Alignas(16) void *start;
  size_t bytes;
};

static struct header *header_of(void *block) { return (struct header *)block - 1; }

void *pool_heap_memalign(size_t alignment, size_t bytes) {
  const size_t before = alignment > sizeof(struct header) ? alignment : sizeof(struct header);

  REQUIRE(bytes <= SIZE_MAX - before);
  char *start = pool_alloc(before + bytes);
  void *block = (void *)((uintptr_t)(start + before) & -(uintptr_t)before);
  *header_of(block) = (struct header){start, bytes};
  return block;
}

void *pool_heap_malloc(size_t bytes) { return pool_heap_memalign(1, bytes); }

// A pool's blocks are zeroed anyway.
void *pool_heap_calloc(size_t count, size_t bytes) {
  REQUIRE(!__builtin_mul_overflow(count, bytes, &bytes));
  return pool_heap_malloc(bytes);
}

void *pool_heap_realloc(void *block, size_t bytes) {
  if (!block) return pool_heap_malloc(bytes);
  if (bytes <= header_of(block)->bytes) return block;

  void *larger = memcpy(pool_heap_malloc(bytes), block, header_of(block)->bytes);
  pool_heap_free(block);
  return larger;
}

char *pool_heap_strdup(const char *text) {
  return strcpy(pool_heap_malloc(strlen(text) + 1), text);
}

void pool_heap_free(void *block) {
  if (block) spool_free(header_of(block)->start);
}
