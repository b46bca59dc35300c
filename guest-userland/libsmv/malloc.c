// SPDX-License-Identifier: MIT
// malloc() and its relatives. The program's blocks go to the calling view's heap. libc's own, such
// as the buffer of stdout, must be where every view reaches them.
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "heap.h"
#include "interpose.h"
#include "runtime.h"
#include "settings.h"

// dlsym() itself allocates, so these go by libc's other names for them.
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), *__libc_pvalloc(size_t), __libc_free(void *);

// NULL stands for libc's allocator.
static inline struct heap *heap_for(const void *caller) {
  if (!is_runtime_code(caller) || (own_heap && is_operator_new(caller))) return own_heap;
  return runtime_can_open && !(settings.share & SHARE_MAIN) ? &heaps[RUNTIME_HEAP] : NULL;
}
#define CALLERS_HEAP heap_for(__builtin_return_address(0))

PUBLIC void *OURS(malloc)(size_t bytes) {
  struct heap *heap = CALLERS_HEAP;

  return heap ? heap_alloc(heap, bytes) : __libc_malloc(bytes);
}

PUBLIC void OURS(free)(void *block) {
  struct heap *heap = heap_of(block);

  heap ? heap_free(heap, block) : __libc_free(block);
}

PUBLIC void *OURS(calloc)(size_t count, size_t each) {
  struct heap *heap = CALLERS_HEAP;
  size_t bytes;

  if (!heap || __builtin_mul_overflow(count, each, &bytes)) return __libc_calloc(count, each);
  void *block = heap_alloc(heap, bytes);
  return block && span_of(block)->kind != SPAN_OWN_SLOTS ? memset(block, 0, bytes) : block;
}

// A block stays in its heap, whoever asks.
static void *resize(struct heap *if_new, void *block, size_t bytes) {
  struct heap *heap = block ? heap_of(block) : if_new;

  if (!heap) return __libc_realloc(block, bytes);
  if (!block) return heap_alloc(heap, bytes);

  const size_t room = heap_block_bytes(block);
  if (!room || !bytes) {
    heap_free(heap, block);
    return NULL;
  }
  if (bytes <= room && bytes > room / 4) return block;

  void *moved = heap_alloc(heap, bytes);
  if (moved) {
    memcpy(moved, block, MIN(bytes, room));
    heap_free(heap, block);
  }
  return moved;
}

PUBLIC void *OURS(realloc)(void *block, size_t bytes) { return resize(CALLERS_HEAP, block, bytes); }

PUBLIC void *OURS(reallocarray)(void *block, size_t count, size_t each) {
  size_t bytes;

  return resize(CALLERS_HEAP, block,
                __builtin_mul_overflow(count, each, &bytes) ? SIZE_MAX : bytes);
}

// A block whose size is a power of two is aligned to that, up to a span's.
static void *aligned(struct heap *heap, size_t alignment, size_t bytes) {
  size_t size = 16;

  if (!heap) return __libc_memalign(alignment, bytes);
  if (alignment > SMV_SLOT_BYTES) {
    errno = ENOMEM;
    return NULL;
  }
  if (alignment > SPAN_BYTES) return heap_alloc(heap, MAX(bytes, OWN_SLOTS_BYTES));
  while (size < alignment || size < MIN(bytes, SPAN_BYTES)) size *= 2;
  return heap_alloc(heap, MAX(bytes, size));
}

PUBLIC void *OURS(memalign)(size_t alignment, size_t bytes) {
  return aligned(CALLERS_HEAP, alignment, bytes);
}

PUBLIC void *OURS(aligned_alloc)(size_t alignment, size_t bytes) {
  return aligned(CALLERS_HEAP, alignment, bytes);
}

PUBLIC void *OURS(valloc)(size_t bytes) { return aligned(CALLERS_HEAP, PAGE, bytes); }

// A block that is aligned to a page has whole pages.
PUBLIC void *OURS(pvalloc)(size_t bytes) {
  struct heap *heap = CALLERS_HEAP;

  return heap ? aligned(heap, PAGE, bytes) : __libc_pvalloc(bytes);
}

PUBLIC int OURS(posix_memalign)(void **result, size_t alignment, size_t bytes) {
  if (alignment < sizeof(void *) || !powerof2(alignment)) return EINVAL;
  void *block = aligned(CALLERS_HEAP, alignment, bytes);
  if (block) *result = block;
  return block ? 0 : ENOMEM;
}

PUBLIC size_t OURS(malloc_usable_size)(void *block) {
  return heap_of(block) ? heap_block_bytes(block) : LIBCS(malloc_usable_size)(block);
}
