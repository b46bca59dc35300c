// SPDX-License-Identifier: MIT
// Blocks in a pool: small ones from its heap, and large ones from the driver. Every policy runs
// this same code, "none" included, and so does libshred-user, which stands in for the driver.
#include <errno.h>
#include <pinfold/bound.h>
#include <shred.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "directory.h"
#include "heap.h"
#include "state.h"

#ifdef SHRED_USER_MODE
#define ask shred_serve
#else
// The request and its answer travel in registers, where no other thread can change them. Only under
// "none" does the driver read the last argument, which names the pool.
static long ask(unsigned long request, uintptr_t argument) {
  if (shred_driver.device < 0) {
    errno = ENODEV;
    return -1;
  }
  return syscall(SYS_prctl, SHREDS_PRCTL_BOUND, request, argument, (unsigned long)(shred_key - 1));
}
#endif

// Returns NULL and sets errno if the driver refuses.
static void *ask_for_address(unsigned long request, uintptr_t argument) {
  long address = ask(request, argument);

  return address == -1 ? NULL : (void *)address;
}

// Any request does that.
void shred_make_pool(void) { ask(SHREDS_BOUND_OWNS, 0); }

static void *make_arena(unsigned index) { return ask_for_address(SHREDS_BOUND_ARENA, index); }

static struct heap *ask_for_heap(void) {
  return ask_for_address(SHREDS_BOUND_HEAP, (uintptr_t)shred_driver.directory);
}

static __attribute__((noinline)) void *alloc_in_driver(size_t size) {
  return ask_for_address(SHREDS_BOUND_ALLOC, size);
}

void *spool_alloc(size_t size) {
  if (size > RUN_BYTES) return alloc_in_driver(size);

  struct heap *heap = listed_heap(shred_driver.directory, shred_key) ?: ask_for_heap();
  // The driver may have room for one block when it has none for an arena.
  return (heap ? heap_alloc(heap, size) : NULL) ?: alloc_in_driver(size);
}

// The driver is asked first, so that a pool with only large blocks never gets a heap.
static __attribute__((noinline)) void free_elsewhere(void *ptr, bool heap_is_listed) {
  int before = errno;

  if (!ask(SHREDS_BOUND_FREE, (uintptr_t)ptr)) return;
  if (heap_is_listed || errno != EINVAL) return;
  struct heap *heap = ask_for_heap();
  errno = heap && heap_free(heap, ptr) ? before : EINVAL;
}

void spool_free(void *ptr) {
  if (!ptr) return;

  struct heap *heap = listed_heap(shred_driver.directory, shred_key);
  if (!heap || !heap_free(heap, ptr)) free_elsewhere(ptr, heap);
}
