// SPDX-License-Identifier: MIT
#include "workload.h"

#include <stdlib.h>

void requirement_failed(const char *condition, int line) {
  fprintf(stderr, "line %d requires %s\n", line, condition);
  exit(1);
}

uint32_t random_stream(int stream) {
  const char *seed = getenv("PINFOLD_SEED");
  uint64_t mixed = ((seed ? strtoull(seed, NULL, 10) : 1) << 16 | stream) * 0x9e3779b97f4a7c15;

  return mixed >> 32 | 1;
}
