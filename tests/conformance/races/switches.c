// SPDX-License-Identifier: MIT
// An invalidation meets a core that is switching to its address space.
#include <signal.h>

#include "race.h"

#define ROUNDS 150

static char *page;
static atomic_int turns;
static atomic_bool over;

static void *take_turns(void *unused) {
  move_to(1);
  for (; !over; turns++) {
    peek(page);
    sched_yield();
  }
  return NULL;
}

CASE(205, protect_and_switch, "mprotect races with another core's switch to the process") {
  start_on_two_cores();
  map_at(page = free_spans(1), PAGE);
  const pid_t stranger = fork();
  if (stranger == 0) {
    for (move_to(1);;) sched_yield();
  }
  const pthread_t thread = start_thread(take_turns, 0);

  for (int round = 0; round < ROUNDS; round++) {
    CHECK(mprotect(page, PAGE, READ_WRITE) == 0);
    poke(page);
    await(&turns, turns + 1);
    const long start = now_ns();
    await(&turns, turns + 1);
    dawdle(ns_since(start));
    CHECK(mprotect(page, PAGE, PROT_READ) == 0);
    await(&turns, turns + 1);
  }
  over = true;
  pthread_join(thread, NULL);
  CHECK(kill(stranger, SIGKILL) == 0);
}
