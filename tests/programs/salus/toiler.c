// SPDX-License-Identifier: MIT
// A compartment that spends a region in its heap and its string functions.
#include <pinfold/region.h>
#include <salus_compartment.h>
#include <stdlib.h>
#include <string.h>

static long calls;

static long toil(void *unused) {
  static char *volatile from, *volatile to;

  pinfold_region_begin("inside");
  for (int i = 0; i < 200; i++) {
    from = calloc(1, 4000 + i), to = malloc(4000 + i);
    memcpy(to, from, 4000 + i);
    free(from), free(to);
  }
  pinfold_region_end("inside");
  return 0;
}

static long count(void *place) {
  *(long **)place = &calls;
  return ++calls;
}

static long end(void *unused) { return salus_destroy(calls); }

SALUS_ENTRIES(toil, count, end);
