// SPDX-License-Identifier: MIT
#include "spans.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "request.h"

#define SLOT_SPANS (SMV_SLOT_BYTES / SPAN_BYTES)
#define TABLE_BYTES roundup(HEAPS_BYTES / SPAN_BYTES * sizeof(struct span), SMV_SLOT_BYTES)
// A span for each thread's control block, and the rest for libc.
#define RUNTIME_BYTES (SMV_ARENA_START ? HEAP_BYTES_MAX : 128UL << 20)

struct heap heaps[RUNTIME_HEAP + 1];
struct span *span_table;
uint16_t slot_owners[HEAPS_BYTES / SMV_SLOT_BYTES];

static char *runtime_memory;

void span_push(struct span **list, struct span *span) {
  span->next = *list;
  span->link = list;
  if (*list) (*list)->link = &span->next;
  *list = span;
}

void span_unlink(struct span *span) {
  *span->link = span->next;
  if (span->next) span->next->link = span->link;
}

// Whole slots of domain 0: at `where` if there is an arena, and else wherever there is room.
static char *map_ordinary(uintptr_t where, size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *at =
      SMV_ARENA_START
          ? mmap((void *)where, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED_NOREPLACE, -1, 0)
          : mmap(NULL, bytes + SMV_SLOT_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);

  return at == MAP_FAILED ? NULL : (char *)roundup((uintptr_t)at, SMV_SLOT_BYTES);
}

static void reserve(void) {
  char *start = map_ordinary(HEAPS_START - TABLE_BYTES, TABLE_BYTES + RUNTIME_BYTES);

  span_table = (struct span *)start;
  runtime_memory = start ? start + TABLE_BYTES : NULL;
}

bool spans_prepare(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once(&once, reserve);
  return span_table;
}

int spans_open(void) {
  return smv_request(SMV_OPEN, (long)span_table, TABLE_BYTES + RUNTIME_BYTES, 0);
}

static void set_owner(const char *start, size_t bytes, unsigned owner) {
  for (size_t at = 0; at < bytes; at += SMV_SLOT_BYTES) {
    slot_owners[((uintptr_t)start + at - HEAPS_START) / SMV_SLOT_BYTES] = owner;
  }
}

static bool is_domain(const struct heap *heap) {
  return heap != &heaps[SMV_ORDINARY] && heap != &heaps[RUNTIME_HEAP];
}

static struct span *grow(struct heap *heap, size_t bytes) {
  const bool runtime = heap == &heaps[RUNTIME_HEAP];
  char *start;

  errno = ENOMEM;
  if (bytes > (runtime ? RUNTIME_BYTES : HEAP_BYTES_MAX) - heap->bytes || !spans_prepare()) {
    return NULL;
  }
  if (is_domain(heap)) {
    long address = smv_request(SMV_MAP, heap - heaps, bytes, 0);
    start = address == -1 ? NULL : (char *)address;
  } else if (runtime) {
    start = runtime_memory + heap->bytes;
  } else {
    start = map_ordinary(HEAPS_START + HEAP_BYTES_MAX + heap->bytes, bytes);
  }
  if (!start) return NULL;

  set_owner(start, bytes, heap - heaps + 1);
  heap->low = heap->high ? MIN(heap->low, (uintptr_t)start) : (uintptr_t)start;
  heap->high = MAX(heap->high, (uintptr_t)start + bytes);
  heap->bytes += bytes;
  span_of(start)->length = bytes / SPAN_BYTES;
  return span_of(start);
}

static void mark(struct span *run, size_t length, enum span_kind kind) {
  run[length - 1].kind = kind == SPAN_FREE ? kind : SPAN_INSIDE;
  run[length - 1].length = run->length = length;
  run->kind = kind;
}

static void add_free(struct heap *heap, struct span *run, size_t length) {
  mark(run, length, SPAN_FREE);
  span_push(&heap->free_runs, run);
}

static size_t remove_free(struct span *run) {
  span_unlink(run);
  mark(run, run->length, SPAN_INSIDE);
  return run->length;
}

static bool is_free(const struct heap *heap, const struct span *span) {
  return heap_of(span_start(span)) == heap && span->kind == SPAN_FREE;
}

// Joins it to its free neighbours, and returns the whole.
static struct span *release(struct heap *heap, struct span *run) {
  size_t length = run->length;

  run->kind = SPAN_INSIDE;
  if (is_free(heap, run + length)) length += remove_free(run + length);
  if (is_free(heap, run - 1)) {
    run -= run[-1].length;
    length += remove_free(run);
  }
  add_free(heap, run, length);
  return run;
}

struct span *spans_take(struct heap *heap, size_t bytes) {
  const int saved = errno;
  const size_t length = howmany(MIN(bytes, 2 * HEAP_BYTES_MAX), SPAN_BYTES);
  const bool own = bytes >= OWN_SLOTS_BYTES && is_domain(heap);
  struct span *run = heap->free_runs;

  // Such a block starts a slot, wherever it comes from.
  while (run && (run->length < length || (own && (uintptr_t)span_start(run) % SMV_SLOT_BYTES))) {
    run = run->next;
  }
  if (!run) {
    if (!(run = grow(heap, roundup(length, SLOT_SPANS) * SPAN_BYTES))) return NULL;
    errno = saved;
    if (own) {
      run->kind = SPAN_OWN_SLOTS;
      return run;
    }
    run = release(heap, run);
  }

  const size_t spare = remove_free(run) - length;
  if (spare) add_free(heap, run + length, spare);
  mark(run, length, SPAN_LARGE);
  return run;
}

void spans_give_back(struct heap *heap, struct span *run) {
  const size_t bytes = run->length * SPAN_BYTES;

  if (run->kind == SPAN_OWN_SLOTS) {
    const int saved = errno;

    // First, since another heap may get the slots at once.
    run->kind = SPAN_INSIDE;
    set_owner(span_start(run), bytes, 0);
    if (smv_request(SMV_UNMAP, (long)span_start(run), bytes, 0) == 0) {
      heap->bytes -= bytes;
      return;
    }
    // The view may not write, so the heap keeps them.
    set_owner(span_start(run), bytes, heap - heaps + 1);
    errno = saved;
  }
  release(heap, run);
}

void spans_forget(struct heap *heap) {
  for (char *at = (char *)heap->low; at < (char *)heap->high;) {
    struct span *run = span_of(at);

    if (heap_of(at) == heap) {
      mark(run, run->length, SPAN_INSIDE);
      at += run->length * SPAN_BYTES;
    } else {
      at += SMV_SLOT_BYTES;
    }
  }
  for (char *at = (char *)heap->low; at < (char *)heap->high; at += SMV_SLOT_BYTES) {
    if (heap_of(at) == heap) set_owner(at, SMV_SLOT_BYTES, 0);
  }
  memset(&heap->free_runs, 0, sizeof *heap - offsetof(struct heap, free_runs));
}
