// SPDX-License-Identifier: MIT
// What the workloads share: options, threads, randomness and checks.
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <pinfold/region.h>
#include <shred.h>
#include <stdint.h>
#include <stdio.h>

// "--name N", where N may end in K or M. A table of these ends with {0}.
struct option_row {
  const char *name;
  long *value;
  long min, max;
  const char *help;
  // Optional, and ends with NULL. The option then takes one of these, in any case, and its value
  // is the index. `min` and `max` do not apply.
  const char *const *names;
};
// So that a row can leave `names` out.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// On a bad option, prints the table and exits with status 2. A workload calls this first: the
// harness builds it for the host with ONLY_CHECK_OPTIONS, to refuse bad options before a boot.
void parse_options(char **argv, const struct option_row *table);

#define REQUIRE(condition) ((condition) ? (void)0 : requirement_failed(#condition, __LINE__))
_Noreturn void requirement_failed(const char *condition, int line);

// These exit with a message if the driver refuses.
void enter_pool(int pool);
void exit_pool(void);
void *pool_alloc(size_t bytes);
// From outside a shred: zeroed memory in `pool`, paged in now so that no region pays for that.
void *pool_fill(int pool, size_t bytes);

int core_count(void);
void pin_to_core(int core);

// Runs body(0) to body(threads - 1), dealt out over the cores. `region` spans from the moment
// that all are ready until the last is done.
void run_threads(const char *region, int threads, void (*body)(int thread));

// The same as an ordinary program does it: `region` includes the threads' creation and their end.
// They are pinned by default. A run lasts a few ticks, too few for the kernel to balance them.
extern long pin_threads;
#define PIN_OPTION {"pin", &pin_threads, 0, 1, "0 lets the kernel place the threads"}
void fork_join(const char *region, int threads, void (*body)(int thread));

// A generator's first state, from the run's --seed. Streams are independent.
uint32_t random_stream(int stream);

// Marsaglia's xorshift32.
static inline uint32_t random_next(uint32_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 17;
  return *state ^= *state << 5;
}

static inline uint32_t random_below(uint32_t *state, uint32_t bound) {
  return (uint64_t)random_next(state) * bound >> 32;
}

// A compute kernel keeps `state_bytes` in a pool, and takes each step in a shred of its own.
struct kernel {
  size_t state_bytes;
  long steps;
  void (*prepare)(void *state, uint32_t *random);
  uint32_t (*step)(void *state, uint32_t *random);
};

// Measures the steps as the region "kernel", and prints a checksum of their results.
int run_kernel(char **argv, const struct kernel *kernel);

#endif
