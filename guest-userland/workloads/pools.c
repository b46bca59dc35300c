// SPDX-License-Identifier: MIT
// Threads that enter pools and update counters in them. The region is "loop".
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

static long threads, pools = 4, private_pools, pool_size = 8 << 10, skew, in_turn;
static long shreds = 1000, work = 200, preempt;

static const struct option_row options[] = {
    {"threads", &threads, 0, 1024, "threads, or 0 for one on each core"},
    {"pools", &pools, 1, 1024, "pools that a thread chooses from"},
    {"private", &private_pools, 0, 1, "1 gives each thread that many pools of its own"},
    {"pool-size", &pool_size, 64, 64 << 20, "bytes in use in each pool"},
    {"skew", &skew, 0, 400, "Zipf exponent of the choice, in hundredths; 0 is uniform"},
    {"in-turn", &in_turn, 0, 1, "1 takes the pools in turn instead"},
    {"shreds", &shreds, 1, 1 << 30, "shreds that each thread runs"},
    {"work", &work, 0, 1 << 30, "updates at random places in each shred"},
    {"preempt", &preempt, 0, 100, "percentage of shreds that yield the core half way"},
    {0},
};

static uint32_t **memory;
// For each pool, the chance of choosing it or an earlier one, out of 2^32 - 1.
static uint32_t *cumulative;

static void weigh_pools(void) {
  double total = 0, sum = 0;

  cumulative = calloc(pools, sizeof *cumulative);
  for (long i = 0; i < pools; i++) total += pow(i + 1, -skew / 100.0);
  for (long i = 0; i < pools; i++) {
    sum += pow(i + 1, -skew / 100.0);
    cumulative[i] = sum / total * UINT32_MAX;
  }
}

static long choose_pool(uint32_t *random) {
  uint32_t draw = random_next(random);
  long low = 0, high = pools - 1;

  while (low < high) {
    long middle = (low + high) / 2;
    if (cumulative[middle] < draw) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Atomic, so that the final count is exact where threads share a pool.
static void update(uint32_t *words, long count, uint32_t *random) {
  uint32_t state = *random, length = pool_size / sizeof *words;

  while (count--) __atomic_fetch_add(&words[random_below(&state, length)], 1, __ATOMIC_RELAXED);
  *random = state;
}

static void run_shreds(int thread) {
  uint32_t random = random_stream(thread);
  long first = private_pools ? thread * pools : 0;

  for (long i = 0; i < shreds; i++) {
    long pool = first + (in_turn ? (thread + i) % pools : choose_pool(&random));

    enter_pool(pool);
    update(memory[pool], work / 2, &random);
    if (preempt && random_below(&random, 100) < (uint32_t)preempt) sched_yield();
    update(memory[pool], work - work / 2, &random);
    exit_pool();
  }
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  if (!threads) threads = core_count();
  long all_pools = private_pools ? threads * pools : pools;
  uint64_t updates = 0;

  weigh_pools();
  memory = calloc(all_pools, sizeof *memory);
  for (long pool = 0; pool < all_pools; pool++) {
    enter_pool(pool);
    memory[pool] = pool_alloc(pool_size);
    // Page it in now, and not in the region.
    explicit_bzero(memory[pool], pool_size);
    exit_pool();
  }

  run_threads("loop", threads, run_shreds);

  for (long pool = 0; pool < all_pools; pool++) {
    enter_pool(pool);
    for (size_t i = 0; i < pool_size / sizeof **memory; i++) updates += memory[pool][i];
    exit_pool();
  }
  REQUIRE(updates == (uint64_t)threads * shreds * work);
  return 0;
}
