// SPDX-License-Identifier: MIT
// What the allocator in libshred/spool.c would ask of the driver: arenas and large blocks. As in
// the driver, a block takes the first gap that fits, and gives its whole pages back when freed.
#include <errno.h>
#include <pinfold/bound.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "pools.h"
#include "state.h"
#include "thread.h"

// The first unit of a block tells its kind.
enum unit { FREE, DATA, ARENA, REST };

#define NO_GAP SIZE_MAX
#define PAGE_UNITS (PAGE_BYTES / UNIT_BYTES)

static size_t unit_count(const struct extent *extent) {
  return (extent->limit - extent->blocks) / UNIT_BYTES;
}

static size_t next_free(const struct extent *extent, size_t from) {
  const uint8_t *found = memchr(extent->units + from, FREE, unit_count(extent) - from);

  return found ? (size_t)(found - extent->units) : unit_count(extent);
}

static size_t find_gap(struct extent *extent, size_t units) {
  const size_t align = units < PAGE_UNITS ? 1 : PAGE_UNITS;

  extent->first_free = next_free(extent, extent->first_free);
  for (size_t first = extent->first_free;;) {
    size_t end = first = roundup(first, align);

    if (first + units > unit_count(extent)) return NO_GAP;
    while (end < first + units && extent->units[end] == FREE) end++;
    if (end == first + units) return first;
    first = next_free(extent, end);
  }
}

static void wipe(char *start, char *end) {
  char *whole = (char *)roundup((uintptr_t)start, PAGE_BYTES);
  char *whole_end = (char *)((uintptr_t)end & -PAGE_BYTES);

  // Pages that the program has locked cannot be given back.
  if (whole < whole_end && !madvise(whole, whole_end - whole, MADV_DONTNEED)) {
    explicit_bzero(whole_end, end - whole_end);
    end = whole;
  }
  if (start < end) explicit_bzero(start, end - start);
}

static void *allocate(struct pool *pool, size_t bytes, enum unit kind) {
  // No extent's size may wrap around.
  if (bytes > SIZE_MAX / 4) return NULL;

  const size_t units = howmany(bytes ?: 1, UNIT_BYTES);
  struct extent *extent = pool->extents;
  size_t first = 0;

  while (extent && (first = find_gap(extent, units)) == NO_GAP) extent = extent->next;
  if (!extent) {
    // Each extent costs a system call at every change of protection, so their sizes double.
    extent = shred_add_extent(pool, MAX(bytes, (size_t)pool->pages * PAGE_BYTES))
                 ?: shred_add_extent(pool, bytes);
    if (!extent) return NULL;
    first = 0;
  }

  char *block = extent->blocks + first * UNIT_BYTES, *end = block + units * UNIT_BYTES;
  // A shred may have strayed into free memory.
  wipe(block, MIN(end, extent->end));
  if (!shred_use_up_to(pool, extent, end)) return NULL;
  memset(extent->units + first, REST, units);
  extent->units[first] = kind;
  return block;
}

static bool release(struct pool *pool, char *block) {
  struct extent *extent = pool->extents;

  while (extent && (block < extent->blocks || block >= extent->end)) extent = extent->next;
  if (!extent || (block - extent->blocks) % UNIT_BYTES) return false;

  const size_t first = (block - extent->blocks) / UNIT_BYTES;
  size_t end = first + 1;

  if (extent->units[first] != DATA) return false;
  while (end < unit_count(extent) && extent->units[end] == REST) end++;
  wipe(block, extent->blocks + end * UNIT_BYTES);
  memset(extent->units + first, FREE, end - first);
  extent->first_free = MIN(extent->first_free, first);
  return true;
}

static void *arena(struct pool *pool, size_t index) {
  if (index >= SHREDS_ARENAS) return NULL;
  if (!pool->arenas[index]) pool->arenas[index] = allocate(pool, SHREDS_ARENA_BYTES(index), ARENA);
  return pool->arenas[index];
}

// If the directory has no room near its place, the allocator asks again each time.
static void *listed_heap_of(struct pool *pool) {
  struct pools *pools = shred_settings.pools;
  const uint32_t key = SHREDS_KEY(pool->number);
  struct shreds_listing *entry = &pools->directory[SHREDS_DIRECTORY_INDEX(key)];
  void *heap = arena(pool, 0);

  pthread_mutex_lock(&pools->lock);
  for (int i = 0; heap && i < SHREDS_DIRECTORY_PROBES && entry->key != key; i++, entry++) {
    if (entry->key) continue;
    entry->heap = (uintptr_t)heap;
    __atomic_store_n(&entry->key, key, __ATOMIC_RELEASE);
    break;
  }
  pthread_mutex_unlock(&pools->lock);
  return heap;
}

static long serve(struct pool *pool, unsigned long request, uintptr_t argument, int *error) {
  void *address = NULL;

  switch (request) {
    case SHREDS_BOUND_FREE: *error = release(pool, (char *)argument) ? 0 : EINVAL; return 0;
    case SHREDS_BOUND_ALLOC: address = allocate(pool, argument, DATA); break;
    case SHREDS_BOUND_ARENA: address = arena(pool, argument); break;
    case SHREDS_BOUND_HEAP: address = listed_heap_of(pool); break;
    // SHREDS_BOUND_OWNS, which only makes the pool.
    default: return 0;
  }
  *error = address ? 0 : ENOMEM;
  return (long)address;
}

// If the secure stack is about to overflow, it must do so before a lock is held.
static __attribute__((noinline)) void probe_stack(void) {
  volatile char room[PAGE_BYTES];

  room[0] = 0;
  (void)room[0];
}

long shred_serve(unsigned long request, uintptr_t argument) {
  struct pool *pool = shred_self.pool;
  int before = errno, error = EPERM;
  long answer = -1;

  if (shred_driver.unprotected && shred_key && !(pool = shred_find_pool(shred_key - 1))) {
    error = ENOMEM;
  }
  if (pool) {
    error = 0;
    probe_stack();
    pthread_mutex_lock(&pool->lock);
    answer = serve(pool, request, argument, &error);
    pthread_mutex_unlock(&pool->lock);
  }
  errno = error ?: before;
  return error ? -1 : answer;
}
