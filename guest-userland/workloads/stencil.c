// SPDX-License-Identifier: MIT
// Spreads heat over a large shared grid, with a barrier after each step. The region is "parallel".
//
// In the manner of PARSEC's fluidanimate. The grid is the main thread's, and each other thread
// updates a band of its rows.
#include <pthread.h>
#include <stdlib.h>

#include "workload.h"

static long threads, side = 1024, steps = 6;

static const struct option_row options[] = {
    {"threads", &threads, 0, 256, "threads, or 0 for two on each core"},
    PIN_OPTION,
    {"side", &side, 1, 4096, "cells along a side of the grid, which takes 8 bytes for each cell"},
    {"steps", &steps, 1, 1 << 30, "steps of time"},
    {0},
};

// Step i reads grids[i % 2], and writes the other.
static uint32_t *grids[2];
static pthread_barrier_t step_done;

// Each cell gives an eighth of its heat, rounded down, to each neighbour. At an edge it is its own
// neighbour, so no heat is ever lost.
static void update_row(uint32_t *out, const uint32_t *grid, long y) {
  const uint32_t *row = grid + y * side;
  const uint32_t *above = y ? row - side : row, *below = y + 1 < side ? row + side : row;
  uint32_t left = row[0] / 8, own = left;

  for (long x = 0, last = side - 1; x <= last; x++) {
    uint32_t right = row[x + (x < last)] / 8;

    out[x] = row[x] - 4 * own + left + right + above[x] / 8 + below[x] / 8;
    left = own;
    own = right;
  }
}

static void update_band(int thread) {
  long first = side * thread / threads, end = side * (thread + 1) / threads;

  for (long step = 0; step < steps; step++) {
    for (long y = first; y < end; y++)
      update_row(grids[1 - step % 2] + y * side, grids[step % 2], y);
    pthread_barrier_wait(&step_done);
  }
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  if (!threads) threads = 2 * core_count();
  uint32_t random = random_stream(0), checksum = 0;
  uint64_t heat_before = 0, heat_after = 0;
  long cells = side * side;

  for (int i = 0; i < 2; i++) REQUIRE(grids[i] = malloc(cells * sizeof **grids));
  for (long i = 0; i < cells; i++) heat_before += grids[0][i] = random_next(&random) >> 8;
  REQUIRE(pthread_barrier_init(&step_done, NULL, threads) == 0);

  fork_join("parallel", threads, update_band);

  for (const uint32_t *cell = grids[steps % 2]; cells--; cell++) {
    heat_after += *cell;
    checksum = checksum * 31 + *cell;
  }
  REQUIRE(heat_after == heat_before);
  printf("checksum %08x\n", checksum);
  return 0;
}
