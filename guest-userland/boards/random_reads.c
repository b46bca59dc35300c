// SPDX-License-Identifier: MIT
// The method of tinymembench's latency test: random_reads single|dual SIZE
//
// A step reads one or two random bytes of a zeroed buffer, and the next step's addresses depend on
// what was read. The result is the nanoseconds of a step, less those of a step that hits in the L1.
#include "probe.h"

// Enough to fill an L2 of 2 MiB several times over before the timing starts.
#define STEPS (192 << 10)

static const uint8_t *buffer;
static uint32_t mask, random_state = 1;

// The low bits of such a generator repeat soon, so an offset takes the high bits of two values.
static inline uint32_t next_offset(uint32_t *state) {
  uint32_t first = *state * 1664525 + 1013904223;

  *state = first * 1664525 + 1013904223;
  return (first >> 16 | (*state & 0xffff0000)) & mask;
}

static void single(long steps) {
  uint32_t state = random_state;

#pragma GCC unroll 16
  while (steps--) {
    uint32_t offset = next_offset(&state);
    state += buffer[offset];
  }
  random_state = state;
}

static void dual(long steps) {
  uint32_t state = random_state;

#pragma GCC unroll 16
  while (steps--) {
    size_t one = next_offset(&state), other = next_offset(&state);

    // The loads are neighbours, so that an in-order core can overlap them.
    __asm__("ldrb " WORD(0) ", [%2, %0]\nldrb " WORD(1) ", [%2, %1]"
            : "+&r"(one), "+&r"(other)
            : "r"(buffer));
    state = state + one + other;
  }
  random_state = state;
}

int main(int argc, char **argv) {
  void (*read)(long) = chosen(argv[1], (struct choice[]){{"single", single}, {"dual", dual}, {0}});
  if (argc != 3) errx(2, "the second argument must be a size, such as 64K");
  size_t bytes = size_from(argv[2]);

  buffer = resident_memory(bytes);
  mask = 1;
  double hit = time_of_turn(read, STEPS / 8);
  mask = bytes - 1;
  return report(time_of_turn(read, STEPS) - hit);
}
