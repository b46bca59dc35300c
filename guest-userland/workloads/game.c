// SPDX-License-Identifier: MIT
// Compute kernel: game-tree search with a hash table. In the manner of sjeng.
//
// It solves a subtraction game.
// A move takes 1 to 3 counters from one of three heaps, and whoever cannot move loses.
#include <stdbool.h>

#include "workload.h"

#define HEAPS 3
#define MAX_HEAP 20
#define MAX_TAKE 3
#define TABLE 8192

struct state {
  uint8_t heaps[HEAPS];
  uint32_t game, visited;
  uint32_t keys[HEAPS][MAX_HEAP + 1];
  struct {
    uint32_t key;
    uint32_t game : 31, wins : 1;
  } table[TABLE];
};

static void prepare(void *memory, uint32_t *random) {
  struct state *s = memory;

  for (int heap = 0; heap < HEAPS; heap++) {
    for (int size = 0; size <= MAX_HEAP; size++) {
      // The top bits make each position's key unique; the rest spread it over the table.
      s->keys[heap][size] = size << (16 + 5 * heap) | random_below(random, 1 << 16);
    }
  }
}

static bool mover_wins(struct state *s) {
  uint32_t key = 0;
  bool wins = false;

  s->visited++;
  for (int heap = 0; heap < HEAPS; heap++) key ^= s->keys[heap][s->heaps[heap]];
  __auto_type entry = &s->table[key % TABLE];
  if (entry->key == key && entry->game == s->game) return entry->wins;

  for (int heap = 0; heap < HEAPS && !wins; heap++) {
    for (int take = 1; take <= MAX_TAKE && take <= s->heaps[heap] && !wins; take++) {
      s->heaps[heap] -= take;
      wins = !mover_wins(s);
      s->heaps[heap] += take;
    }
  }
  entry->key = key;
  entry->game = s->game;
  entry->wins = wins;
  return wins;
}

static uint32_t step(void *memory, uint32_t *random) {
  struct state *s = memory;
  int grundy = 0;

  s->game++;
  s->visited = 0;
  for (int heap = 0; heap < HEAPS; heap++) {
    s->heaps[heap] = 1 + random_below(random, MAX_HEAP);
    grundy ^= s->heaps[heap] % (MAX_TAKE + 1);
  }
  // The Sprague-Grundy theorem gives the answer without a search.
  REQUIRE(mover_wins(s) == (grundy != 0));
  return s->visited;
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(struct state), 200, prepare, step});
}
