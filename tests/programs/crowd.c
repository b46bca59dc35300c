// SPDX-License-Identifier: MIT
// Starts two busy threads on each of cores 1 to 3. The region "start" is the time that takes.
#define _GNU_SOURCE
#include <pinfold/region.h>
#include <pthread.h>
#include <stdatomic.h>

#define THREADS 6

static atomic_bool stop;

static void *spin(void *unused) {
  while (!stop) continue;
  return unused;
}

static cpu_set_t *only(int core) {
  static cpu_set_t set;

  CPU_ZERO(&set);
  CPU_SET(core, &set);
  return &set;
}

int main(void) {
  pthread_t ids[THREADS];
  pthread_attr_t attributes;

  sched_setaffinity(0, sizeof(cpu_set_t), only(0));
  pthread_attr_init(&attributes);
  pinfold_region_begin("start");
  for (int i = 0; i < THREADS; i++) {
    pthread_attr_setaffinity_np(&attributes, sizeof(cpu_set_t), only(1 + i / 2));
    if (pthread_create(&ids[i], &attributes, spin, NULL)) return 1;
  }
  pinfold_region_end("start");

  stop = 1;
  for (int i = 0; i < THREADS; i++) pthread_join(ids[i], NULL);
  return 0;
}
