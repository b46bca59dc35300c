// SPDX-License-Identifier: MIT
// A page table is freed while a core may have its address in the walk cache.
#include "race.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

static atomic_int asleep;

static void *sleep_on_core_1(void *unused) {
  move_to(1);
  asleep = 1;
  pause();
  return NULL;
}

// On x86, an idle core keeps the last process's page tables loaded, and is spared most flushes.
CASE(206, huge_collapse, "pages become a huge one while an idle core has the process loaded") {
  start_on_two_cores();
  char *span = free_spans(1);
  map_at(span, TABLE_SPAN);
  if (madvise(span, TABLE_SPAN, MADV_NOHUGEPAGE)) skip("needs huge pages");
  poke(span);
  start_thread(sleep_on_core_1, 0);
  await(&asleep, 1);
  usleep(1000);

  CHECK(madvise(span, TABLE_SPAN, MADV_HUGEPAGE) == 0);
  if (madvise(span, TABLE_SPAN, MADV_COLLAPSE)) skip("needs MADV_COLLAPSE");
  CHECK(peek(span) == 1);
  CHECK(madvise(span, TABLE_SPAN, MADV_DONTNEED) == 0);
  CHECK(peek(span) == 0);
}

// On ARM, a table has two descriptors above it, one for each half.
CASE(207, half_table, "munmap frees a page table of which only one half was used") {
  char *span = free_spans(1);

  for (int half = 0; half < 2; half++) {
    char *page = span + half * TABLE_SPAN / 2 + 16 * PAGE;

    map_at(page, PAGE);
    poke(page);
    CHECK(munmap(page, PAGE) == 0);
    CHECK(read_denied(page));
  }
  // Linux may free the table only after a grace period.
  usleep(100000);
}
