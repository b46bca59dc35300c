// SPDX-License-Identifier: MIT
// An ordinary pthread program. Each region lies within one thread, so no view is switched in it.
#include <pinfold/region.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void churn(const char *region, int count, size_t bytes, int rounds) {
  static char *volatile blocks[32];

  pinfold_region_begin(region);
  while (rounds--) {
    for (int i = 0; i < count; i++)
      memset(blocks[i] = malloc(bytes + i), 1, bytes < 64 ? 1 : bytes);
    for (int i = 0; i < count; i++) free(blocks[i]);
  }
  pinfold_region_end(region);
}

static void *work(void *unused) {
  churn("warm-up", 32, 24, 1);
  churn("small", 32, 24, 300);
  churn("paging", 32, 140 << 10, 1);
  churn("warm-up", 1, 140 << 10, 2);
  churn("large", 1, 140 << 10, 50);
  return NULL;
}

int main(void) {
  pthread_t thread;

  return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
