// SPDX-License-Identifier: MIT
// Memory-bound, without shreds: follows a random cycle of pointers, one to a cache line.
#include <stdlib.h>

#include "workload.h"

struct line {
  struct line *next;
} __attribute__((aligned(64)));

int main(int argc, char **argv) {
  long size = 16 << 20, reads = 1 << 20;
  uint32_t random = random_stream(0);

  parse_options(argv, (struct option_row[]){
                          {"size", &size, 128, 512 << 20, "bytes in the buffer"},
                          {"reads", &reads, 1, 1 << 30, "pointers to follow"},
                          {0},
                      });
  size_t count = size / sizeof(struct line);
  struct line *lines = aligned_alloc(4096, size), *at = lines;
  REQUIRE(lines);

  // Sattolo's shuffle, which leaves a single cycle.
  for (size_t i = 0; i < count; i++) lines[i].next = &lines[i];
  for (size_t i = count - 1; i > 0; i--) {
    struct line *other = &lines[random_below(&random, i)], *next = other->next;
    other->next = lines[i].next;
    lines[i].next = next;
  }

  pinfold_region_begin("chase");
  for (long i = 0; i < reads; i++) at = at->next;
  pinfold_region_end("chase");
  REQUIRE((at == lines) == (reads % count == 0));
  return 0;
}
