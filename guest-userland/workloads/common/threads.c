// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "workload.h"

static struct {
  const char *region;
  void (*body)(int thread);
  int threads;
  atomic_int ready, done;
  atomic_bool go;
} team;

int core_count(void) { return sysconf(_SC_NPROCESSORS_ONLN); }

void pin_to_core(int core) {
  cpu_set_t set;

  CPU_ZERO(&set);
  CPU_SET(core, &set);
  REQUIRE(sched_setaffinity(0, sizeof set, &set) == 0);
}

// Threads wait for the start awake: waking them one by one would be measured as their work.
static void *run_thread(void *argument) {
  int thread = (intptr_t)argument;

  pin_to_core(thread % core_count());
  if (++team.ready == team.threads) {
    pinfold_region_begin(team.region);
    team.go = true;
  }
  while (!team.go) sched_yield();

  team.body(thread);
  if (++team.done == team.threads) pinfold_region_end(team.region);
  return NULL;
}

static void *run_freely(void *argument) {
  team.body((intptr_t)argument);
  return NULL;
}

static void create_and_join(int threads, void *(*start)(void *)) {
  pthread_t *ids = calloc(threads, sizeof *ids);
  pthread_attr_t small_stack;

  REQUIRE(ids);
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 128 << 10);
  for (intptr_t i = 0; i < threads; i++) {
    REQUIRE(pthread_create(&ids[i], &small_stack, start, (void *)i) == 0);
  }
  for (int i = 0; i < threads; i++) pthread_join(ids[i], NULL);
  free(ids);
}

void run_threads(const char *region, int threads, void (*body)(int thread)) {
  team.region = region;
  team.body = body;
  team.threads = threads;
  team.ready = team.done = team.go = 0;
  create_and_join(threads, run_thread);
}

void fork_join(const char *region, int threads, void (*body)(int thread)) {
  team.body = body;
  pinfold_region_begin(region);
  create_and_join(threads, run_freely);
  pinfold_region_end(region);
}
