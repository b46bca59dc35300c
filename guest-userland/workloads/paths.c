// SPDX-License-Identifier: MIT
// Compute kernel: Dijkstra's nearest nodes in a 640 KiB graph. In the manner of mcf.
#include "workload.h"

#define NODES 16384
#define DEGREE 4
#define SETTLED 300

struct reached {
  uint32_t distance, node;
};

struct state {
  struct node {
    uint32_t search, distance;  // the distance holds only in that search
    struct {
      uint32_t to, weight;
    } arcs[DEGREE];
  } nodes[NODES];
  struct reached heap[SETTLED * DEGREE + 2];  // from index 1
  uint32_t queued, search;
};

static void prepare(void *memory, uint32_t *random) {
  struct state *s = memory;

  for (struct node *node = s->nodes; node < s->nodes + NODES; node++) {
    for (int i = 0; i < DEGREE; i++) {
      node->arcs[i].to = random_below(random, NODES);
      node->arcs[i].weight = 1 + random_below(random, 100);
    }
  }
}

static void reach(struct state *s, uint32_t index, uint32_t distance) {
  struct node *node = &s->nodes[index];

  if (node->search == s->search && node->distance <= distance) return;
  node->search = s->search;
  node->distance = distance;

  uint32_t at = ++s->queued;
  for (; at > 1 && s->heap[at / 2].distance > distance; at /= 2) s->heap[at] = s->heap[at / 2];
  s->heap[at] = (struct reached){distance, index};
}

static struct reached take_nearest(struct state *s) {
  struct reached nearest = s->heap[1], last = s->heap[s->queued--];
  uint32_t at = 1;

  for (uint32_t child; (child = 2 * at) <= s->queued; at = child) {
    child += child < s->queued && s->heap[child + 1].distance < s->heap[child].distance;
    if (last.distance <= s->heap[child].distance) break;
    s->heap[at] = s->heap[child];
  }
  s->heap[at] = last;
  return nearest;
}

static uint32_t step(void *memory, uint32_t *random) {
  struct state *s = memory;
  uint32_t radius = 0;

  s->search++;
  s->queued = 0;
  reach(s, random_below(random, NODES), 0);
  for (int settled = 0; settled < SETTLED && s->queued;) {
    struct reached next = take_nearest(s);
    const struct node *node = &s->nodes[next.node];

    if (next.distance > node->distance) continue;
    REQUIRE(next.distance >= radius);
    radius = next.distance;
    settled++;
    for (int i = 0; i < DEGREE; i++) reach(s, node->arcs[i].to, radius + node->arcs[i].weight);
  }
  return radius;
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(struct state), 200, prepare, step});
}
