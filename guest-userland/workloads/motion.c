// SPDX-License-Identifier: MIT
// Compute kernel: full-search motion estimation of a macroblock. In the manner of h264ref.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

#define WIDTH 352
#define HEIGHT 288
#define BLOCK 16
#define RANGE 4

struct state {
  uint8_t frame[HEIGHT][WIDTH], block[BLOCK][BLOCK];
};

static void prepare(void *memory, uint32_t *random) {
  struct state *s = memory;

  for (int y = 0; y < HEIGHT; y++) {
    for (int x = 0; x < WIDTH; x++) s->frame[y][x] = x + y + random_below(random, 32);
  }
}

static int difference(const struct state *s, int top, int left) {
  int sum = 0;

  for (int y = 0; y < BLOCK; y++) {
    for (int x = 0; x < BLOCK; x++) sum += abs(s->block[y][x] - s->frame[top + y][left + x]);
  }
  return sum;
}

static uint32_t step(void *memory, uint32_t *random) {
  struct state *s = memory;
  int top = random_below(random, HEIGHT - BLOCK - 2 * RANGE);
  int left = random_below(random, WIDTH - BLOCK - 2 * RANGE);
  int moved_y = random_below(random, 2 * RANGE + 1), moved_x = random_below(random, 2 * RANGE + 1);
  int best = INT_MAX, found_y = 0, found_x = 0;

  for (int y = 0; y < BLOCK; y++) {
    memcpy(s->block[y], &s->frame[top + moved_y + y][left + moved_x], BLOCK);
  }
  for (int y = 0; y <= 2 * RANGE; y++) {
    for (int x = 0; x <= 2 * RANGE; x++) {
      int cost = difference(s, top + y, left + x);
      if (cost >= best) continue;
      best = cost;
      found_y = y;
      found_x = x;
    }
  }
  REQUIRE(found_y == moved_y && found_x == moved_x);
  return found_y << 8 | found_x;
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(struct state), 200, prepare, step});
}
