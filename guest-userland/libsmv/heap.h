// SPDX-License-Identifier: MIT
// Blocks. Each heap has a lock of its own, and a thread takes none for small blocks of its own
// heap. A call that fails sets errno and changes nothing.
#ifndef LIBSMV_HEAP_H
#define LIBSMV_HEAP_H

#include "spans.h"

void *heap_alloc(struct heap *heap, size_t bytes);
// The heap is heap_of(block).
void heap_free(struct heap *heap, void *block);
// 0 if it is no block.
size_t heap_block_bytes(const void *block);

// The heap that the calling thread keeps a cache for, or NULL.
extern __thread struct heap *own_heap;
void heap_set_own(struct heap *heap);

// Some view has lost a right, so each thread asks the kernel again.
void heap_doubt_rights(void);

bool heap_is_empty(int domain);
// Kills the domain too. Returns 0 or -1.
int heap_kill(int domain);

// For fork().
void heaps_lock(void);
void heaps_unlock(void);
void heaps_forget_lost(void);

#endif
