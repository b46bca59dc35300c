// SPDX-License-Identifier: MIT
#include "race.h"

#include <stdlib.h>
#include <time.h>

static struct {
  void (*rival)(void);
  atomic_int started, finished;
  // How long the rival took in the last round.
  atomic_long rivals_ns;
} current;

// With these, a simulator need not spend time on a core that waits.
static void relax(void) {
#if defined(__arm__) || defined(__aarch64__)
  __asm__ volatile("wfe");
#elif defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

void await(atomic_int *counter, int value) {
  while (*counter < value) relax();
}

long now_ns(void) {
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000UL + now.tv_nsec;
}

long ns_since(long start) { return (unsigned long)now_ns() - start; }

void dawdle(long longest_ns) {
  static unsigned state;

  if (!state) state = atoi(getenv("PINFOLD_SEED") ?: "1") * 2 + 1;
  const long start = now_ns(), wait = rand_r(&state) % (longest_ns + 1);
  while (ns_since(start) < wait) relax();
}

void start_on_two_cores(void) {
  if (core_count() < 2) skip("needs two cores");
  move_to(0);
}

static void *run_rival(void *rounds) {
  move_to(1);
  for (int round = 1; round <= (intptr_t)rounds; round++) {
    await(&current.started, round);
    const long start = now_ns();
    current.rival();
    current.rivals_ns = ns_since(start);
    current.finished = round;
  }
  return NULL;
}

void race(int rounds, void (*prepare)(void), void (*own)(void), void (*rival)(void)) {
  start_on_two_cores();
  current.rival = rival;
  const pthread_t thread = start_thread(run_rival, rounds);

  for (int round = 1; round <= rounds; round++) {
    prepare();
    current.started = round;
    dawdle(current.rivals_ns);
    own();
    await(&current.finished, round);
  }
  pthread_join(thread, NULL);
}

char *free_spans(int count) {
  // What stays mapped at both ends keeps a mapping as large as a thread's stack out.
  const size_t bytes = (count + 3) * TABLE_SPAN;
  char *room = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(room != MAP_FAILED);

  char *start = room + TABLE_SPAN + -(uintptr_t)room % TABLE_SPAN;
  CHECK(munmap(start, count * TABLE_SPAN) == 0);
  return start;
}

void map_at(char *address, size_t bytes) {
  CHECK(mmap(address, bytes, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        address);
}
