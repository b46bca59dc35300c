// SPDX-License-Identifier: MIT
#include "heap.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "request.h"

#define SMALL_BYTES_MAX 16384
// Blocks of up to 1 KiB.
#define CACHED_CLASSES 20
#define CACHE_DEPTH 16
#define PERMITS 32

// In span.blocks. Lesser values are indices.
enum { BLOCK_LIVE = SPAN_BLOCKS_MAX, BLOCK_CACHED, NO_BLOCK };

struct cached {
  void *block;
  uint16_t *state;
};

__thread struct heap *own_heap;
static __thread uint8_t cache_counts[CACHED_CLASSES];
static __thread struct cached cache[CACHED_CLASSES][CACHE_DEPTH];

// A permit says that the thread's view could allocate in a heap during that generation.
static __thread struct {
  struct heap *heap;
  unsigned generation;
} permits[PERMITS];
static __thread unsigned own_generation;
static struct {
  atomic_uint now;
} __attribute__((aligned(64))) generation = {1};

// Grows only under the runtime heap's lock, so that fork() misses no heap.
static atomic_int domains_used;

// Steps of 16 bytes up to 128, and then four to each doubling.
static inline unsigned class_of(size_t bytes) {
  if (bytes <= 128) return bytes ? (bytes - 1) / 16 : 0;
  unsigned order = 31 - __builtin_clz(bytes - 1);
  return 4 * order - 24 + ((bytes - 1) >> (order - 2));
}

static unsigned bytes_of(unsigned size_class) {
  return size_class < 8 ? 16 * (size_class + 1) : (size_class % 4 + 5) << (size_class / 4 + 3);
}

void heap_doubt_rights(void) { generation.now++; }

// Only advice, but to map memory or to touch it takes the kernel's consent.
static bool permitted(struct heap *heap) {
  const unsigned now = generation.now, index = heap - heaps;
  __auto_type permit = &permits[index % PERMITS];

  if (index == RUNTIME_HEAP) return true;
  if (permit->heap != heap || permit->generation != now) {
    long rights = smv_request(SMV_GET, index, SMV_SELF, 0);

    if (rights == -1) return false;
    if (!(rights & SMV_ALLOCATE)) return !smv_fail(EPERM);
    permit->heap = heap;
    permit->generation = now;
    if ((int)index >= domains_used) {
      pthread_mutex_lock(&heaps[RUNTIME_HEAP].lock);
      domains_used = MAX(domains_used, (int)index + 1);
      pthread_mutex_unlock(&heaps[RUNTIME_HEAP].lock);
    }
  }
  if (heap == own_heap) own_generation = now;
  return true;
}

static inline bool may_use_cache(const struct heap *heap) {
  return heap == own_heap &&
         own_generation == atomic_load_explicit(&generation.now, memory_order_relaxed);
}

// Small blocks, under the heap's lock.

static bool take_small(struct heap *heap, unsigned size_class, struct cached *taken) {
  struct span *span = heap->with_room[size_class];

  if (!span) {
    if (!(span = spans_take(heap, SPAN_BYTES))) return false;
    span->size_class = size_class;
    span->block_bytes = bytes_of(size_class);
    span->inverse = UINT32_MAX / span->block_bytes + 1;
    // If each span began at its start, the busy blocks of all would share a few cache sets.
    span->first = (span - span_table) % 16 * 256 / span->block_bytes;
    span->capacity = MIN(SPAN_BYTES / span->block_bytes, SPAN_BLOCKS_MAX) - span->first;
    span->used = span->fresh = 0;
    span->first_free = NO_BLOCK;
    span->kind = SPAN_SMALL;
    span_push(&heap->with_room[size_class], span);
  }

  unsigned index = span->first_free;
  if (index == NO_BLOCK) {
    index = span->first + span->fresh++;
  } else {
    span->first_free = span->blocks[index];
  }
  if (++span->used == span->capacity) span_unlink(span);
  heap->blocks++;
  span->blocks[index] = BLOCK_CACHED;
  *taken = (struct cached){span_start(span) + index * span->block_bytes, &span->blocks[index]};
  return true;
}

static void return_small(struct heap *heap, struct cached what) {
  struct span *span = span_of(what.block), **list = &heap->with_room[span->size_class];

  *what.state = span->first_free;
  span->first_free = what.state - span->blocks;
  heap->blocks--;
  if (span->used-- == span->capacity) span_push(list, span);
  // The last span of a size stays, or one block could take and return it for ever.
  if (!span->used && (*list != span || span->next)) {
    span_unlink(span);
    spans_give_back(heap, span);
  }
}

static void drain(unsigned size_class, unsigned keep) {
  while (cache_counts[size_class] > keep)
    return_small(own_heap, cache[size_class][--cache_counts[size_class]]);
}

// NULL unless it is the start of a live small block.
static inline uint16_t *state_of(struct span *span, const void *block) {
  const uint32_t offset = (uintptr_t)block % SPAN_BYTES;
  const uint32_t index = (uint64_t)offset * span->inverse >> 32;

  if (span->kind != SPAN_SMALL || index - span->first >= span->fresh) return NULL;
  if (index * span->block_bytes != offset || span->blocks[index] != BLOCK_LIVE) return NULL;
  return &span->blocks[index];
}

static bool is_large(const struct span *span, const void *block) {
  return (span->kind == SPAN_LARGE || span->kind == SPAN_OWN_SLOTS) && block == span_start(span);
}

size_t heap_block_bytes(const void *block) {
  struct span *span = span_of(block);

  if (state_of(span, block)) return span->block_bytes;
  return is_large(span, block) ? span->length * SPAN_BYTES : 0;
}

static inline void *hand_out(struct cached what) {
  *what.state = BLOCK_LIVE;
  return what.block;
}

static void *alloc_locked(struct heap *heap, size_t bytes) {
  struct cached taken;

  if (bytes > SMALL_BYTES_MAX) {
    struct span *run = spans_take(heap, bytes);
    heap->blocks += run != NULL;
    return run ? span_start(run) : NULL;
  }

  const unsigned size_class = class_of(bytes);
  if (!take_small(heap, size_class, &taken)) return NULL;
  while (may_use_cache(heap) && size_class < CACHED_CLASSES && heap->with_room[size_class] &&
         cache_counts[size_class] < CACHE_DEPTH / 2) {
    take_small(heap, size_class, &cache[size_class][cache_counts[size_class]++]);
  }
  return hand_out(taken);
}

static __attribute__((noinline)) void *alloc_slowly(struct heap *heap, size_t bytes) {
  if (!permitted(heap)) return NULL;
  pthread_mutex_lock(&heap->lock);
  void *block = alloc_locked(heap, bytes);
  pthread_mutex_unlock(&heap->lock);
  return block;
}

void *heap_alloc(struct heap *heap, size_t bytes) {
  if (bytes <= bytes_of(CACHED_CLASSES - 1) && may_use_cache(heap)) {
    const unsigned size_class = class_of(bytes);

    if (cache_counts[size_class]) return hand_out(cache[size_class][--cache_counts[size_class]]);
  }
  return alloc_slowly(heap, bytes);
}

static __attribute__((noinline)) void free_slowly(struct heap *heap, void *block) {
  struct span *span = span_of(block);
  uint16_t *state;

  if (!permitted(heap)) return;
  pthread_mutex_lock(&heap->lock);
  if ((state = state_of(span, block))) {
    if (heap == own_heap && span->size_class < CACHED_CLASSES) {
      drain(span->size_class, CACHE_DEPTH / 2);
    }
    return_small(heap, (struct cached){block, state});
  } else if (is_large(span, block)) {
    heap->blocks--;
    spans_give_back(heap, span);
  } else {
    errno = EINVAL;
  }
  pthread_mutex_unlock(&heap->lock);
}

void heap_free(struct heap *heap, void *block) {
  struct span *span = span_of(block);
  const unsigned size_class = span->size_class;
  uint16_t *state;

  if (may_use_cache(heap) && size_class < CACHED_CLASSES &&
      cache_counts[size_class] < CACHE_DEPTH && (state = state_of(span, block))) {
    *state = BLOCK_CACHED;
    cache[size_class][cache_counts[size_class]++] = (struct cached){block, state};
  } else {
    free_slowly(heap, block);
  }
}

void heap_set_own(struct heap *heap) {
  if (own_heap) {
    pthread_mutex_lock(&own_heap->lock);
    for (unsigned size_class = 0; size_class < CACHED_CLASSES; size_class++) drain(size_class, 0);
    pthread_mutex_unlock(&own_heap->lock);
  }
  own_heap = heap;
  own_generation = 0;
}

bool heap_is_empty(int domain) {
  pthread_mutex_lock(&heaps[domain].lock);
  bool empty = !heaps[domain].blocks;
  pthread_mutex_unlock(&heaps[domain].lock);
  return empty;
}

int heap_kill(int domain) {
  if (domain == SMV_ORDINARY || (unsigned)domain >= SMV_MAX_DOMAINS) return smv_fail(EINVAL);

  // What the kernel would refuse must not be forgotten, and once it has agreed it is too late:
  // another heap may have the slots. So ask first.
  if (smv_request(SMV_GET, domain, SMV_MASTER, 0) == -1) return -1;
  if (smv_request(SMV_WHICH_VIEW, 0, 0, 0) != SMV_MASTER) return smv_fail(EPERM);

  pthread_mutex_lock(&heaps[domain].lock);
  spans_forget(&heaps[domain]);
  int result = smv_request(SMV_KILL_DOMAIN, domain, 0, 0);
  heap_doubt_rights();
  pthread_mutex_unlock(&heaps[domain].lock);
  return result;
}

static int domains_locked;

void heaps_lock(void) {
  pthread_mutex_lock(&heaps[RUNTIME_HEAP].lock);
  for (domains_locked = 0; domains_locked < domains_used; domains_locked++) {
    pthread_mutex_lock(&heaps[domains_locked].lock);
  }
}

void heaps_unlock(void) {
  while (domains_locked) pthread_mutex_unlock(&heaps[--domains_locked].lock);
  pthread_mutex_unlock(&heaps[RUNTIME_HEAP].lock);
}

// A child has only the domains that its view could read.
void heaps_forget_lost(void) {
  for (int domain = 0; domain < domains_used; domain++) {
    if (heaps[domain].high && smv_request(SMV_GET, domain, SMV_SELF, 0) == -1) {
      spans_forget(&heaps[domain]);
    }
  }
  heap_doubt_rights();
}
