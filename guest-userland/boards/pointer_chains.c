// SPDX-License-Identifier: MIT
// The method of ramlat: pointer_chains 1|2|4|8 SIZE
//
// The words of a buffer form one ring, in the order of their indices with the bits reversed. Some
// chains follow the ring side by side, starting 64 words apart. The result is the nanoseconds in
// which every chain takes one step.
#include "probe.h"

// In this many steps a chain visits every line of the largest buffer, which has 16 MiB.
#define STEPS (256 << 10)

static void **ring;

static uint32_t reversed(uint32_t bits) {
  __asm__("rbit " WORD(0) ", " WORD(0) : "+r"(bits));
  return bits;
}

static inline __attribute__((always_inline)) void follow(int chains, long steps) {
  void **at[8];

#pragma GCC unroll 8
  for (int i = 0; i < chains; i++) at[i] = ring + 64 * i;
  for (; steps > 0; steps -= 16) {
#pragma GCC unroll 128
    for (int i = 0; i < 16 * chains; i++) at[i % chains] = *(void *volatile *)at[i % chains];
  }
}

static void one(long steps) { follow(1, steps); }
static void two(long steps) { follow(2, steps); }
static void four(long steps) { follow(4, steps); }
static void eight(long steps) { follow(8, steps); }

int main(int argc, char **argv) {
  void (*run)(long) =
      chosen(argv[1], (struct choice[]){{"1", one}, {"2", two}, {"4", four}, {"8", eight}, {0}});
  if (argc != 3) errx(2, "the second argument must be a size, such as 16K");
  uint32_t words = size_from(argv[2]) / sizeof *ring;

  ring = resident_memory(words * sizeof *ring);
  // Reversed, an index lies in the top bits of a word, where `unit` counts as one.
  uint32_t unit = reversed(words / 2);
  for (uint32_t i = 0; i < words; i++) ring[i] = &ring[reversed(reversed(i) + unit)];
  return report(time_of_turn(run, STEPS));
}
