// SPDX-License-Identifier: MIT
// A call finds a page already gone, while another thread still owes the invalidation for it.
#include <stdio.h>

#include "race.h"

#define RESERVE "/proc/sys/vm/min_free_kbytes"
#define BATCH_PAGES 32
#define BATCH (BATCH_PAGES * PAGE)

static char *pages;

static void fill(void) { poke(pages); }
static void discard(void) { CHECK(madvise(pages, PAGE, MADV_DONTNEED) == 0); }

static void discard_and_read(void) {
  discard();
  CHECK(peek(pages) == 0);
}

CASE(203, double_discard, "two threads discard one page with MADV_DONTNEED") {
  map_at(pages = free_spans(1), PAGE);
  race(100, fill, discard_and_read, discard);
}

// Returns what it was before.
static long set_reserve(long kib) {
  FILE *setting = fopen(RESERVE, "r+");
  long before;

  CHECK(setting && fscanf(setting, "%ld", &before) == 1);
  rewind(setting);
  CHECK(fprintf(setting, "%ld", kib) > 0 && fclose(setting) == 0);
  return before;
}

static void offer_to_reclaim(void) {
  for (char *page = pages; page < pages + BATCH; page += PAGE) poke(page);
  CHECK(madvise(pages, BATCH, MADV_FREE) == 0);
  // This hands them on from the core's own list.
  CHECK(madvise(pages, BATCH, MADV_COLD) == 0);
  for (char *page = pages; page < pages + BATCH; page += PAGE) peek(page);
}

// The kernel cannot take its own pages from the area for contiguous memory (CMA). A reserve that
// counted on those would have it kill processes.
static long usable_kib(void) {
  FILE *file = fopen("/proc/meminfo", "r");
  long unused = 0, contiguous = 0;

  CHECK(file);
  for (char line[128]; fgets(line, sizeof line, file);) {
    sscanf(line, "MemFree: %ld", &unused);
    sscanf(line, "CmaFree: %ld", &contiguous);
  }
  fclose(file);
  return unused - contiguous;
}

// Returns a page as soon as reclaim has unmapped it, or NULL if that takes too long.
static char *await_reclaim(char *spare) {
  for (int tries = 0; tries < 200; tries++) {
    unsigned char present[BATCH_PAGES];

    CHECK(mincore(pages, BATCH, present) == 0);
    const unsigned char *gone = memchr(present, 0, sizeof present);
    if (gone) return pages + (gone - present) * PAGE;
    // An allocation wakes kswapd.
    if (tries < BATCH_PAGES) poke(spare + tries * PAGE);
  }
  return NULL;
}

// MADV_PAGEOUT would not do for reclaim: Linux notices that two calls overlap, and flushes.
CASE(204, batched_reclaim, "a page is discarded while reclaim has its invalidation in a batch") {
  int races = 0;

  start_on_two_cores();
  map_at(pages = free_spans(1), 2 * BATCH);
  // kswapd works until a half more than the reserve is free, which it then never is.
  const long high = usable_kib() / 100 * 85;

  for (int round = 0; round < 12; round++) {
    CHECK(madvise(pages, 2 * BATCH, MADV_DONTNEED) == 0);
    offer_to_reclaim();
    const long usual = set_reserve(high);
    char *page = await_reclaim(pages + BATCH);
    const bool is_gone = !page || (madvise(page, PAGE, MADV_DONTNEED) == 0 && peek(page) == 0);

    set_reserve(usual);
    CHECK(is_gone);
    races += !!page;
    // Lets kswapd go back to sleep.
    usleep(200000);
  }
  if (!races) skip("nothing was reclaimed");
}
