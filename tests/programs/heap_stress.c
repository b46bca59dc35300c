// SPDX-License-Identifier: MIT
// Runs the allocator of small blocks on the host. Threads pass blocks to each other, and each block
// holds a pattern that would show an overlap.
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "heap.h"

#define THREADS 4
#define SLOTS 20000

static struct heap *heap;
static void *arenas[SHREDS_ARENAS];
static unsigned arena_limit = SHREDS_ARENAS;
static unsigned char *slots[SLOTS];

static void *make_arena(unsigned index) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

  if (index >= arena_limit) return NULL;
  pthread_mutex_lock(&lock);
  if (!arenas[index]) {
    arenas[index] = mmap(NULL, SHREDS_ARENA_BYTES(index), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  pthread_mutex_unlock(&lock);
  return arenas[index];
}

static void start_afresh(void) {
  memset(arenas, 0, sizeof arenas);
  heap = make_arena(0);
}

static bool holds(const unsigned char *block, size_t bytes, unsigned char value) {
  return !bytes || (*block == value && !memcmp(block, block + 1, bytes - 1));
}

// A block starts with its size, and the rest repeats a byte that depends on its address.
static unsigned char *make(size_t bytes) {
  unsigned char *block = heap_alloc(heap, bytes);

  assert(block && (uintptr_t)block % SHREDS_ALIGN == 0 && holds(block, bytes, 0));
  memset(block, (uintptr_t)block >> 4 | 1, bytes);
  *(uint16_t *)block = bytes;
  return block;
}

static void discard(unsigned char *block) {
  if (!block) return;
  assert(holds(block + 2, *(uint16_t *)block - 2, (uintptr_t)block >> 4 | 1));
  assert(heap_free(heap, block));
}

static void refill(size_t bytes, int count) {
  for (int i = 0; i < SLOTS; i++) discard(slots[i]);
  for (int i = 0; i < SLOTS; i++) slots[i] = i < count ? make(bytes) : NULL;
}

static void *churn(void *seed) {
  unsigned state = (uintptr_t)seed;

  for (int i = 0; i < 100000; i++) {
    size_t bytes = 2 + rand_r(&state) % (i % 4 ? 100 : RUN_BYTES - 1);
    discard(__atomic_exchange_n(&slots[rand_r(&state) % SLOTS], make(bytes), __ATOMIC_ACQ_REL));
  }
  return NULL;
}

// Of all the addresses in the heap, only those of live blocks can be freed, and only once.
static void check_every_address(size_t bytes) {
  start_afresh();
  unsigned char *live[14];
  int freed = 0;
  void *volatile elsewhere[] = {&freed, (void *)16};

  for (int i = 0; i < 14; i++) live[i] = make(bytes);
  for (unsigned char *at = arenas[0]; at < (unsigned char *)arenas[0] + 16384; at += 4) {
    bool expected = freed < 14 && at == live[freed];
    assert(heap_free(heap, at) == expected && !heap_free(heap, at));
    assert(!expected || holds(live[freed++], bytes, 0));
  }
  assert(freed == 14 && !heap_free(heap, elsewhere[0]) && !heap_free(heap, elsewhere[1]));
}

int main(void) {
  for (size_t bytes = 16; bytes <= RUN_BYTES; bytes += 16) check_every_address(bytes);

  // Memory that one size has freed serves the next.
  start_afresh();
  for (size_t bytes = 32; bytes <= RUN_BYTES; bytes *= 2) refill(bytes, (512 << 10) / bytes);
  assert(heap->used_runs <= 512 * 9 / 8);
  refill(0, 0);

  start_afresh();
  pthread_t threads[THREADS];
  for (uintptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, churn, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  size_t live = 0;
  for (int i = 0; i < SLOTS; i++) live += slots[i] ? *(uint16_t *)slots[i] : 0;
  assert((size_t)heap->used_runs * RUN_BYTES < 2 * live);
  refill(0, 0);

  // A heap that cannot grow says so, and still serves what is freed.
  arena_limit = 2;
  start_afresh();
  int count = 0;
  while ((slots[count] = heap_alloc(heap, RUN_BYTES))) count++;
  assert(count == 15 + 31);
  for (int i = 0; i < count; i++) assert(heap_free(heap, slots[i]));
  assert(heap_alloc(heap, 0) && heap_alloc(heap, RUN_BYTES));
  puts("done");
}
