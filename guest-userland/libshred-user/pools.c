// SPDX-License-Identifier: MIT
#include "pools.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "state.h"

// As in the driver, no two pools share a page table.
#define SLOT_BYTES (2 << 20)
#define BELOW_BLOCKS (SHREDS_GUARD_BYTES + SHREDS_STACK_BYTES)
#define CHUNK_OF_RECORDS (256 << 10)
#define LINE_BYTES 64

// A child of fork() does not get it.
static char *map(size_t bytes, int access) {
  char *at = mmap(NULL, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (at == MAP_FAILED) return NULL;
  if (!madvise(at, bytes, MADV_DONTFORK)) return at;
  munmap(at, bytes);
  return NULL;
}

// Zeros. Not from malloc(), which a program may have built on pools. Under pools->lock.
static void *new_record(size_t bytes) {
  struct pools *pools = shred_settings.pools;

  bytes = roundup(bytes, LINE_BYTES);
  if (bytes > (size_t)(pools->spare_end - pools->spare)) {
    char *chunk = map(bytes + CHUNK_OF_RECORDS, PROT_READ | PROT_WRITE);

    if (!chunk) return NULL;
    pools->spare = chunk;
    pools->spare_end = chunk + bytes + CHUNK_OF_RECORDS;
  }
  return (pools->spare += bytes) - bytes;
}

struct pool *shred_add_pool(int number) {
  struct pools *pools = shred_settings.pools;
  struct pool *_Atomic *bucket = &pools->buckets[number % POOL_BUCKETS];

  pthread_mutex_lock(&pools->lock);
  // Another thread may have been first.
  struct pool *pool = shred_known_pool(number);
  if (!pool && (pool = new_record(sizeof *pool))) {
    pool->next_in_bucket = *bucket;
    pool->number = number;
    pool->domain = pool->history.domain = PF_NO_DOMAIN;
    pool->key = shred_driver.unprotected ? OPEN_TO_ALL : SHUT;
    *bucket = pool;
  }
  pthread_mutex_unlock(&pools->lock);
  return pool;
}

static bool protect_range(char *start, char *end, int key) {
  if (key == SHUT) return !mprotect(start, end - start, PROT_NONE);
  // With -1 this is mprotect(), which also works where there are no keys.
  return !pkey_mprotect(start, end - start, PROT_READ | PROT_WRITE,
                        shred_settings.closed ? key : -1);
}

// To go on after a failure could leave the pool open. Under the pool's lock.
static void protect(struct pool *pool, int key) {
  pool->key = key;
  for (struct extent *extent = pool->extents; extent; extent = extent->next) {
    if (extent->start < extent->end && !protect_range(extent->start, extent->end, key)) {
      shred_die("cannot protect pool %d: %m", pool->number);
    }
  }
}

void shred_protect(struct pool *pool, int key) {
  pthread_mutex_lock(&pool->lock);
  protect(pool, key);
  pthread_mutex_unlock(&pool->lock);
}

void shred_begin_visit(struct pool *pool) {
  pthread_mutex_lock(&pool->lock);
  if (!pool->visitors++) protect(pool, OPEN_TO_ALL);
  pthread_mutex_unlock(&pool->lock);
}

bool shred_join_visit(struct pool *pool) {
  pthread_mutex_lock(&pool->lock);
  const bool joins = pool->visitors;
  pool->visitors += joins;
  pthread_mutex_unlock(&pool->lock);
  return joins;
}

void shred_end_visit(struct pool *pool) {
  pthread_mutex_lock(&pool->lock);
  if (!--pool->visitors) protect(pool, SHUT);
  pthread_mutex_unlock(&pool->lock);
}

static char *reserve_slots(size_t bytes) {
  char *area = map(bytes + SLOT_BYTES, PROT_NONE);

  if (!area) return NULL;
  char *base = (char *)roundup((uintptr_t)area, SLOT_BYTES);
  if (base > area) munmap(area, base - area);
  munmap(base + bytes, area + SLOT_BYTES - base);
  madvise(base, bytes, MADV_DONTDUMP);
  // The driver's pools have no huge pages either. A kernel that has none refuses this.
  madvise(base, bytes, MADV_NOHUGEPAGE);
  return base;
}

struct extent *shred_add_extent(struct pool *pool, size_t bytes) {
  struct extent *_Atomic *last = &pool->extents, *extent;

  bytes = roundup(BELOW_BLOCKS + bytes, SLOT_BYTES);
  char *base = reserve_slots(bytes);
  if (!base) return NULL;
  pthread_mutex_lock(&shred_settings.pools->lock);
  extent = new_record(sizeof *extent + (bytes - BELOW_BLOCKS) / UNIT_BYTES);
  pthread_mutex_unlock(&shred_settings.pools->lock);
  if (!extent) {
    munmap(base, bytes);
    return NULL;
  }

  extent->start = extent->end = extent->blocks = base + BELOW_BLOCKS;
  extent->limit = base + bytes;
  while (*last) last = &(*last)->next;
  return *last = extent;
}

static bool use(struct pool *pool, char *start, char *end) {
  if (!protect_range(start, end, pool->key)) return false;
  pool->pages += (end - start) / PAGE_BYTES;
  return true;
}

bool shred_use_up_to(struct pool *pool, struct extent *extent, char *end) {
  end = (char *)roundup((uintptr_t)end, PAGE_BYTES);
  if (end <= extent->end) return true;
  if (!use(pool, extent->end, end)) return false;
  extent->end = end;
  return true;
}

// Under the pool's lock.
static struct extent *make_stack(struct pool *pool) {
  struct extent *extent = pool->extents;

  while (extent && extent->start < extent->blocks) extent = extent->next;
  extent = extent ?: shred_add_extent(pool, 0);
  if (!extent || !use(pool, extent->blocks - SHREDS_STACK_BYTES, extent->blocks)) return NULL;
  extent->start -= SHREDS_STACK_BYTES;
  return extent;
}

struct extent *shred_take_stack(struct pool *pool) {
  struct extent *extent = pool->extents;

  while (extent && !atomic_exchange(&extent->stack_is_idle, false)) extent = extent->next;
  if (extent) return extent;
  pthread_mutex_lock(&pool->lock);
  extent = make_stack(pool);
  pthread_mutex_unlock(&pool->lock);
  return extent;
}
