// SPDX-License-Identifier: MIT
// Views hold with what the kernel offers ordinary programs.
#include "../facilities.h"

#include <stdio.h>
#include <sys/mman.h>

#include "agent.h"

#define HUGE_BYTES (2 * MIB)
#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage/enabled"
// Linux's MADV_COLLAPSE, which older C libraries do not name.
#define COLLAPSE 25

static long huge_kib(void) {
  FILE *file = fopen("/proc/self/smaps_rollup", "r");
  char line[128];
  long kib = -1;

  while (fgets(line, sizeof line, file)) sscanf(line, "AnonHugePages: %ld", &kib);
  fclose(file);
  return kib;
}

static void set_huge_pages(const char *when) {
  CHECK(write(open(HUGE_PAGES, O_WRONLY), when, strlen(when)) > 0);
}

// A link to a huge page would be a copy of its entry, which nothing keeps in step.
static void check_that_domains_get_none(struct agent *reader) {
  const int domain = memdom_query_id(new_secret(0));
  int *large = memdom_alloc(domain, 3 * HUGE_BYTES);
  int *middle = large + 3 * HUGE_BYTES / 2 / sizeof *large;

  give(domain, reader->view, MEMDOM_READ);
  set_huge_pages("always");
  *middle = 1;
  set_huge_pages("madvise");
  CHECK(huge_kib() == 0 && peek(reader, middle) == 1);
}

// It is made, split, collapsed and discarded.
static void follow_a_huge_page(void) {
  CHECK(smv_main_init(false) == 0);
  struct agent *reader = agent_start(1);
  give(memdom_main_id(), reader->view, MEMDOM_READ);
  check_that_domains_get_none(reader);

  char *area =
      mmap(NULL, 2 * HUGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *huge = area + -(uintptr_t)area % HUGE_BYTES;
  int *word = (int *)(huge + 5 * PAGE);

  CHECK(madvise(huge, HUGE_BYTES, MADV_HUGEPAGE) == 0);
  *word = 1;
  CHECK(huge_kib() == 2048 && peek(reader, word) == 1 && !poke(reader, word));
  CHECK(madvise(huge, PAGE, MADV_DONTNEED) == 0 && huge_kib() == 0 && peek(reader, word) == 1);
  // This moves the word to another frame.
  CHECK(madvise(huge, HUGE_BYTES, COLLAPSE) == 0 && huge_kib() == 2048);
  *word = 2;
  CHECK(peek(reader, word) == 2 && !poke(reader, word));
  CHECK(madvise(huge, HUGE_BYTES, MADV_DONTNEED) == 0 && peek(reader, word) == 0);
}

CASE(142, view_facilities,
     "sockets, terminals, queues and AIO use the caller's view, which follows huge pages") {
  if (!access(HUGE_PAGES, F_OK)) CHECK(status_of(follow_a_huge_page) == 0);

  CHECK(smv_main_init(true) == 0);
  struct agent *agent = agent_start(1);
  int *secret = new_secret(7);

  CHECK(ask(agent, refusing_facilities, secret) == ALL_FACILITIES);
  give(memdom_query_id(secret), agent->view, MEMDOM_READ);
  CHECK(ask(agent, refusing_facilities, secret) == 0 && *secret == 7);
}
