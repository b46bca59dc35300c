// SPDX-License-Identifier: MIT
// A process's pools, their address space, and the protection of their pages.
//
// Lock order: keys->lock, pool->lock, pools->lock.
#ifndef LIBSHRED_USER_POOLS_H
#define LIBSHRED_USER_POOLS_H

#include <pinfold/shreds.h>
#include <pthread.h>
#include <stdatomic.h>

#include "settings.h"

#define POOL_BUCKETS 4096
// Large blocks are made of these.
#define UNIT_BYTES 1024

// In place of a protection key.
enum { SHUT = -1, OPEN_TO_ALL = 0 };

// Address space that holds a guard, a secure stack and then blocks. Only the part that has been
// used is ever accessible, so one system call on few pages changes its protection.
struct extent {
  struct extent *_Atomic next;
  // The part that has been used. It starts at `blocks` until the stack is first needed.
  char *start, *end;
  char *blocks, *limit;
  atomic_bool stack_is_idle;
  // No unit before this one is free.
  size_t first_free;
  // For each unit of the blocks, an enum unit of blocks.c.
  uint8_t units[];
};

struct pool {
  struct pool *next_in_bucket;
  int number;
  // Under pkeys. It changes under keys->lock.
  atomic_int domain;
  bool has_held;
  struct pf_history history;
  // Those that have been used.
  atomic_uint pages;
  // Only ever grows, under the lock.
  struct extent *_Atomic extents;

  // For the rest, and for each extent.
  pthread_mutex_t lock;
  // What its pages have now: a protection key, SHUT or OPEN_TO_ALL.
  int key;
  // Threads that have it open by page protection.
  unsigned visitors;
  char *arenas[SHREDS_ARENAS];
};

struct pools {
  // For adding a pool, and for all that follows the buckets.
  pthread_mutex_t lock;
  struct pool *_Atomic buckets[POOL_BUCKETS];
  // Where the next record goes. None is ever freed.
  char *spare, *spare_end;
  struct shreds_listing directory[SHREDS_DIRECTORY_BYTES / sizeof(struct shreds_listing)];
};

#pragma GCC visibility push(hidden)

struct pool *shred_add_pool(int number);

// Returns NULL if there is no such pool yet.
static inline struct pool *shred_known_pool(int number) {
  struct pool *pool = shred_settings.pools->buckets[(unsigned)number % POOL_BUCKETS];

  while (pool && pool->number != number) pool = pool->next_in_bucket;
  return pool;
}

// Makes the pool if need be. Returns NULL without memory.
static inline struct pool *shred_find_pool(int number) {
  return shred_known_pool(number) ?: shred_add_pool(number);
}

// Gives all of the pool's pages a key, SHUT or OPEN_TO_ALL.
void shred_protect(struct pool *pool, int key);

// The first visitor opens the pool to every thread, and the last one shuts it.
void shred_begin_visit(struct pool *pool);
void shred_end_visit(struct pool *pool);
// Begins a visit only if another is under way.
bool shred_join_visit(struct pool *pool);

// Returns an extent whose stack is now the caller's, or NULL.
struct extent *shred_take_stack(struct pool *pool);

// The caller of these two holds the pool's lock. They return NULL or false without memory.
struct extent *shred_add_extent(struct pool *pool, size_t bytes);
// Makes the extent accessible up to `end`.
bool shred_use_up_to(struct pool *pool, struct extent *extent, char *end);

#pragma GCC visibility pop

#endif
