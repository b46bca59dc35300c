// SPDX-License-Identifier: MIT
// Blocks in the pool.
#include <errno.h>
#include <shred.h>

#include "../../libshred/directory.h"
#include "../../libshred/heap.h"
#include "top.h"

static bool is_error(uintptr_t answer) { return answer > (uintptr_t)-4096; }

static void *ask_for_address(long request, uintptr_t argument) {
  uintptr_t answer = ask_driver(request, argument);

  return is_error(answer) ? NULL : (void *)answer;
}

static void *make_arena(unsigned index) { return ask_for_address(SHREDS_BOUND_ARENA, index); }

static INLINE struct heap *known_heap(void) {
  if (!top()->heap && !is_protected()) {
    top()->heap = listed_heap(__shred_directory, SHREDS_KEY(top()->pool));
  }
  return top()->heap;
}

static struct heap *ask_for_heap(void) {
  top()->asked = 0;
  return top()->heap =
             ask_for_address(SHREDS_BOUND_HEAP, is_protected() ? 0 : (uintptr_t)__shred_directory);
}

__attribute__((cold, noinline)) void shred_join_pool(void) {
  if (!ask_for_heap()) __shred_stop_at("libshred", "the pool has no room for its heap");
  __atomic_add_fetch(&top()->heap->stacks, 1, __ATOMIC_SEQ_CST);
}

// The driver lends a pool's second stack only while the first is in use.
bool shred_pool_is_shared(void) {
  return is_protected() && __atomic_load_n(&top()->heap->stacks, __ATOMIC_RELAXED) > 1;
}

// In both of these, the pool may have grown into a slot that was known as ordinary.
static INLINE void *alloc_in_heap(size_t size) {
  struct heap *heap = known_heap() ?: ask_for_heap();
  void *block = heap ? heap_alloc(heap, size) : NULL;

  if (block && top()->last_arena != heap->last_arena) {
    top()->last_arena = heap->last_arena;
    top()->asked = 0;
  }
  return block;
}

static void *alloc_in_driver(size_t size) {
  uintptr_t block = ask_driver(SHREDS_BOUND_ALLOC, size);

  if (is_error(block)) {
    top()->error = -block;
    return NULL;
  }
  if (!shred_owns((void *)block) || size >= SHREDS_BOUND_SLOT_BYTES) top()->asked = 0;
  return (void *)block;
}

// One copy serves all callers, as with libshred.
__attribute__((noinline)) void *spool_alloc(size_t size) {
  return (size <= RUN_BYTES ? alloc_in_heap(size) : NULL) ?: alloc_in_driver(size);
}

__attribute__((noinline)) void spool_free(void *block) {
  if (!block) return;

  struct heap *heap = known_heap();
  if (heap && heap_free(heap, block)) return;
  if (!ask_driver(SHREDS_BOUND_FREE, (uintptr_t)block)) return;
  if (heap || !(heap = ask_for_heap()) || !heap_free(heap, block)) top()->error = EINVAL;
}

// Under "none" the heap's slot stands in for the secure stack's, which needs no question.
bool shred_in_pool(const void *address) {
  if (is_protected()) return shred_owns(address);

  struct heap *heap = known_heap() ?: ask_for_heap();
  return slot_of((uintptr_t)address) == slot_of((uintptr_t)heap) || shred_slot_in_pool(address);
}
