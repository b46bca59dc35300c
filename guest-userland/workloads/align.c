// SPDX-License-Identifier: MIT
// Compute kernel: Smith-Waterman alignment with affine gaps. In the manner of hmmer.
#include <string.h>

#include "workload.h"

#define GENOME 16384
#define QUERY 48
#define WINDOW 128

enum { MATCH = 2, MISMATCH = -3, GAP_OPEN = -5, GAP_EXTEND = -1 };

struct state {
  uint8_t genome[GENOME], query[QUERY];
  int score[WINDOW + 1], gap_down[WINDOW + 1];
};

static int max(int a, int b) { return a > b ? a : b; }

static void prepare(void *memory, uint32_t *random) {
  struct state *s = memory;

  for (int i = 0; i < GENOME; i++) s->genome[i] = random_below(random, 4);
}

static uint32_t step(void *memory, uint32_t *random) {
  struct state *s = memory;
  const uint8_t *window = s->genome + random_below(random, GENOME - WINDOW);
  int best = 0;

  // The query is a piece of the window with up to four bases changed.
  memcpy(s->query, window + random_below(random, WINDOW - QUERY), QUERY);
  for (int i = 0; i < 4; i++) s->query[random_below(random, QUERY)] = random_below(random, 4);
  memset(s->score, 0, sizeof s->score);
  memset(s->gap_down, 0, sizeof s->gap_down);

  for (int row = 0; row < QUERY; row++) {
    int diagonal = 0, gap_right = 0;
    for (int column = 1; column <= WINDOW; column++) {
      int paired = diagonal + (s->query[row] == window[column - 1] ? MATCH : MISMATCH);
      diagonal = s->score[column];
      s->gap_down[column] = max(s->gap_down[column] + GAP_EXTEND, diagonal + GAP_OPEN);
      gap_right = max(gap_right + GAP_EXTEND, s->score[column - 1] + GAP_OPEN);
      s->score[column] = max(max(paired, 0), max(s->gap_down[column], gap_right));
      best = max(best, s->score[column]);
    }
  }
  REQUIRE(best >= (QUERY - 4) * MATCH + 4 * MISMATCH && best <= QUERY * MATCH);
  return best;
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(struct state), 200, prepare, step});
}
