// SPDX-License-Identifier: MIT
// Compute-bound, without shreds: every core sorts and formats the same integers.
#include <stdlib.h>

#include "workload.h"

// Few enough that qsort() keeps its scratch space on the stack.
#define ITEMS 200

static long rounds = 100;

static int compare(const void *left, const void *right) {
  uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

  return (a > b) - (a < b);
}

static void sort_and_format(int thread) {
  uint32_t items[ITEMS], random = random_stream(0);
  char text[16];

  for (long round = 0; round < rounds; round++) {
    for (int i = 0; i < ITEMS; i++) items[i] = random_next(&random);
    qsort(items, ITEMS, sizeof *items, compare);
    for (int i = 1; i < ITEMS; i++) {
      REQUIRE(items[i - 1] <= items[i]);
      REQUIRE(snprintf(text, sizeof text, "%08x", items[i]) == 8);
    }
  }
}

int main(int argc, char **argv) {
  parse_options(argv, (struct option_row[]){{"rounds", &rounds, 1, 1 << 30, "on each core"}, {0}});
  run_threads("sort", core_count(), sort_and_format);
  return 0;
}
