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

long pin_threads = 1;

int core_count(void) { return sysconf(_SC_NPROCESSORS_ONLN); }

static cpu_set_t only(int core) {
  cpu_set_t set;

  CPU_ZERO(&set);
  CPU_SET(core, &set);
  return set;
}

void pin_to_core(int core) {
  cpu_set_t set = only(core);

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

// With `cores`, they are dealt out over that many. Core 0's come last, since the caller is there.
static void create_and_join(int threads, int cores, void *(*start)(void *)) {
  pthread_t *ids = calloc(threads, sizeof *ids);
  pthread_attr_t small_stack;

  REQUIRE(ids);
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 128 << 10);
  for (int core = cores ? cores - 1 : 0; core >= 0; core--) {
    cpu_set_t set = only(core);

    REQUIRE(!cores || pthread_attr_setaffinity_np(&small_stack, sizeof set, &set) == 0);
    for (intptr_t i = core; i < threads; i += cores ?: 1) {
      REQUIRE(pthread_create(&ids[i], &small_stack, start, (void *)i) == 0);
    }
  }
  for (int i = 0; i < threads; i++) pthread_join(ids[i], NULL);
  free(ids);
}

void run_threads(const char *region, int threads, void (*body)(int thread)) {
  team.region = region;
  team.body = body;
  team.threads = threads;
  team.ready = team.done = team.go = 0;
  create_and_join(threads, 0, run_thread);
}

void fork_join(const char *region, int threads, void (*body)(int thread)) {
  team.body = body;
  const int cores = pin_threads ? core_count() : 0;

  if (cores) pin_to_core(0);
  pinfold_region_begin(region);
  create_and_join(threads, cores, run_freely);
  pinfold_region_end(region);
}
