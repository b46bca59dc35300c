// SPDX-License-Identifier: MIT
// Apart from workload.c, so that a program without shreds does not open the driver.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

static void check(int negative_errno, const char *call) {
  if (!negative_errno) return;
  fprintf(stderr, "%s: %s\n", call,
          negative_errno == -ENOSPC ? "the policy has no domain for another pool"
                                    : strerror(-negative_errno));
  exit(1);
}

void enter_pool(int pool) { check(shred_enter(pool), "shred_enter"); }

void exit_pool(void) { check(shred_exit(), "shred_exit"); }

void *pool_alloc(size_t bytes) {
  void *block = spool_alloc(bytes);

  check(block ? 0 : -errno, "spool_alloc");
  return block;
}

void *pool_fill(int pool, size_t bytes) {
  enter_pool(pool);
  void *block = pool_alloc(bytes);
  explicit_bzero(block, bytes);
  exit_pool();
  return block;
}

int run_kernel(char **argv, const struct kernel *kernel) {
  long steps = kernel->steps;
  uint32_t random = random_stream(0), checksum = 0;

  parse_options(argv, (struct option_row[]){{"steps", &steps, 1, 1 << 30, "shreds to run"}, {0}});
  void *state = pool_fill(0, kernel->state_bytes);
  enter_pool(0);
  kernel->prepare(state, &random);
  exit_pool();

  pinfold_region_begin("kernel");
  while (steps--) {
    enter_pool(0);
    checksum = checksum * 31 + kernel->step(state, &random);
    exit_pool();
  }
  pinfold_region_end("kernel");
  printf("checksum %08x\n", checksum);
  return 0;
}
