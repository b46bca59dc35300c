// SPDX-License-Identifier: MIT
// The method of AIDA64's and insn_bench_aarch64's latency tests: instructions OPERATION
//
// The result is the nanoseconds of one operation in a long chain of them.
#include "probe.h"

#define IN_A_TURN 64
#define TURNS 500

// Defines a chain of `text`. Its %0 starts as `value` and its %1 is `operand`, in registers of
// the `kind` given. The other arguments name what else it changes.
#define CHAIN(name, text, kind, value, operand, ...)                 \
  static void name(long turns) {                                     \
    __auto_type result = value;                                      \
    __auto_type other = operand;                                     \
    while (turns--) {                                                \
      __asm__ volatile(".rept %c2\n" text "\n.endr"                  \
                       : "+&" kind(result)                           \
                       : kind(other), "i"(IN_A_TURN)                 \
                       : "cc", "memory" __VA_OPT__(, ) __VA_ARGS__); \
    }                                                                \
  }

#if defined(__arm__) || defined(__aarch64__)
#ifdef __arm__
#pragma GCC target("arm")
#define CALL_REGISTER "blx"
#define LINK_REGISTER "lr"
#else
#define CALL_REGISTER "blr"
#define LINK_REGISTER "x30"
#endif

static _Alignas(64) char line[64];

// Returns an address that holds itself.
static void *looped(int offset) {
  void *address = line + offset;

  return memcpy(address, &address, sizeof address);
}

__attribute__((used, noipa, aligned(128))) static void nothing(void) {}

CHAIN(load, "ldr %0, [%0]", "r", looped(0), 0)
// Like an unaligned load of 64 bits, this one spans two doublewords.
CHAIN(unaligned_load, "ldr %0, [%0]", "r", looped(5), 0)
CHAIN(call, "bl nothing", "r", 0, 0, LINK_REGISTER)
CHAIN(indirect_call, CALL_REGISTER " %1", "r", 0, &nothing, LINK_REGISTER)
// It skips an instruction, since the models see no difference in a branch to the next one.
CHAIN(taken_branch, "adds %0, %0, %1\nbeq 1f\nnop\n1:", "r", 0L, 0L)

static const struct choice operations[] = {
    {"load", load},
    {"unaligned_load", unaligned_load},
    {"call", call},
    {"indirect_call", indirect_call},
    {"taken_branch", taken_branch},
    {0},
};
#elif defined(__x86_64__)
static int counter;

CHAIN(locked_add, "lock add %0, (%1)", "r", 1, &counter)
CHAIN(lfence, "lfence", "r", 0, 0)
CHAIN(mfence, "mfence", "r", 0, 0)
CHAIN(addsd, "addsd %1, %0", "x", 1.0, 0.1)
CHAIN(mulsd, "mulsd %1, %0", "x", 1.1, 1.0000001)
CHAIN(divsd, "divsd %1, %0", "x", 1.1, 1.0000001)
CHAIN(sqrtsd, "sqrtsd %0, %0", "x", 1.1, 0.0)

static const struct choice operations[] = {
    {"locked_add", locked_add}, {"lfence", lfence}, {"mfence", mfence}, {"addsd", addsd},
    {"mulsd", mulsd},           {"divsd", divsd},   {"sqrtsd", sqrtsd}, {0},
};
#else
#error "This code has not been ported to this architecture"
#endif

int main(int argc, char **argv) {
  return report(time_of_turn(chosen(argv[1], operations), TURNS) / IN_A_TURN);
}
