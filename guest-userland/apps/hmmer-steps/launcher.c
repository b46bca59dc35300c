// SPDX-License-Identifier: MIT
// HMMER 2 scores random proteins against a model, with its heap in a pool. A step is one protein.
#include <funcs.h>
#include <globals.h>

#include "workload.h"

#define NODES 100
#define RESIDUES 200

struct state {
  struct plan7_s *model;
  struct dpmatrix_s *matrix;
  // HMMER counts from 1, and wants a sentinel at both ends.
  unsigned char protein[RESIDUES + 2];
};

// Each node prefers one amino acid. The numbers are counts, which HMMER turns into chances.
static void fill_node(struct plan7_s *model, int node, uint32_t *random) {
  static const float moves[] = {
      [TMM] = 38, [TMI] = 1, [TMD] = 1, [TIM] = 3, [TII] = 2, [TDM] = 3, [TDD] = 2};

  FSet(model->mat[node], Alphabet_size, 1);
  model->mat[node][random_below(random, Alphabet_size)] = 20;
  if (node == NODES) return;
  FSet(model->ins[node], Alphabet_size, 1);
  FCopy(model->t[node], (float *)moves, sizeof moves / sizeof *moves);
}

static void prepare(void *memory, uint32_t *random) {
  struct state *state = memory;
  float background[MAXABET], stays;

  SetAlphabet(hmmAMINO);
  P7DefaultNullModel(background, &stays);
  struct plan7_s *model = state->model = AllocPlan7(NODES);
  ZeroPlan7(model);
  for (int node = 1; node <= NODES; node++) fill_node(model, node, random);
  model->tbd1 = 0.025;
  Plan7SetNullModel(model, background, stays);
  Plan7LSConfig(model);
  Plan7Renormalize(model);
  P7Logoddsify(model, TRUE);
  state->matrix = CreatePlan7Matrix(RESIDUES, NODES, 0, 0);
}

static uint32_t step(void *memory, uint32_t *random) {
  struct state *state = memory;

  state->protein[0] = state->protein[RESIDUES + 1] = Alphabet_iupac;
  for (int i = 1; i <= RESIDUES; i++) state->protein[i] = random_below(random, Alphabet_size);
  const float bits = P7Viterbi(state->protein, RESIDUES, state->model, state->matrix, NULL);
  // A path exists, and a random protein is no match.
  REQUIRE(bits > -1000 && bits < 0);
  return -bits;
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(struct state), 50, prepare, step});
}
