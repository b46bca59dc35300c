// SPDX-License-Identifier: MIT
// The C library's allocator, on the pool of the current shred. The harness renames the calls of a
// library to these, so that the library keeps its heap in a pool with no change to its code.
#ifndef POOL_HEAP_H
#define POOL_HEAP_H

#include <stddef.h>

void *pool_heap_malloc(size_t bytes);
void *pool_heap_calloc(size_t count, size_t bytes);
void *pool_heap_realloc(void *block, size_t bytes);
void *pool_heap_memalign(size_t alignment, size_t bytes);
char *pool_heap_strdup(const char *text);
void pool_heap_free(void *block);

#endif
