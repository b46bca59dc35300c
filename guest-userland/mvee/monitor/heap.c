// SPDX-License-Identifier: MIT
#include "heap.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "profile.h"
#include "relaxed.h"
#include "tracing.h"

// Offsets in the zone.
static uint64_t breaks[MAX_VARIANTS];

struct data {
  uint64_t leaders;
  int64_t drift[MAX_VARIANTS];
};

// A tree of those.
static void *known_data;

void forget_heap(void) {
  FOR_VARIANTS(v) breaks[v->index] = HEAP_AT;
  tdestroy(known_data, free);
  known_data = NULL;
}

// The kernel's own heap is where the program was before it moved.
static bool resize_heap(struct variant *v, uint64_t wanted) {
  const uint64_t end = round_to_page(breaks[v->index]), new_end = round_to_page(wanted);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
            rights = PROT_READ | PROT_WRITE;

  if (wanted - HEAP_AT >= HEAP_BYTES) return false;
  if (new_end < end) must_in(v, SYS_munmap, v->base + new_end, end - new_end);
  return new_end <= end ||
         !is_error(call_in(v, SYS_mmap, v->base + end, new_end - end, rights, flags, -1));
}

void move_break(struct variant *v) {
  const uint64_t wanted = v->regs.rdi - v->base;

  if (resize_heap(v, wanted)) breaks[v->index] = wanted;
  v->regs.rax = v->base + breaks[v->index];
  totals.calls += v == leader;
  resume(v, 0);
}

static int by_leaders(const void *a, const void *b) {
  const struct data *left = a, *right = b;

  return (left->leaders > right->leaders) - (left->leaders < right->leaders);
}

static struct data *find_data(uint64_t leaders) {
  struct data **found = tfind(&(struct data){.leaders = leaders}, &known_data, by_leaders);

  return found ? *found : NULL;
}

static struct data *add_data(uint64_t leaders) {
  const bool is_first = !known_data;
  struct data *data = calloc(1, sizeof *data);

  if (data) data->leaders = leaders;
  if (!data || !tsearch(data, &known_data, by_leaders)) broken("out of memory");
  if (is_first) offer_calls();
  return data;
}

// A block may be used again, so a drift of 0 replaces an earlier one too.
void note_data(const struct variant *v, uint64_t its, uint64_t leaders) {
  const int64_t drift = its - counterpart(v, leaders);
  struct data *data = find_data(leaders);

  if (!data && drift) data = add_data(leaders);
  if (data) data->drift[v->index] = drift;
}

uint64_t own_data(const struct variant *v, uint64_t leaders) {
  const struct data *data = find_data(leaders);

  return counterpart(v, leaders) + (data ? data->drift[v->index] : 0);
}

bool has_data_with_drift(void) { return known_data; }
