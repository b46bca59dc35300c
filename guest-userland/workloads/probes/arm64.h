// SPDX-License-Identifier: MIT
// AArch64's instructions for the common probes, and the probes that only AArch64 has.
#include "measure.h"

#define ARCHITECTURE "arm64"
#define FLOAT_REGISTER "w"
#define ADD(to, what) "add " to ", " to ", " what "\n"
#define LOAD "ldr %0, [%0]"
#define INDEXED_LOAD "ldr %0, [%0, %1]"
#define STORE "str %0, [%1]\n"
#define MULTIPLY "mul %w0, %w0, %w1"
// It divides %1 by %2.
#define DIVIDE "udiv %w0, %w1, %w2"
// It divides %0 by %2, and adds %1 for the next division.
#define DIVIDE_AGAIN "udiv %w0, %w0, %w2\nadd %w0, %w0, %w1"
#define QUOTIENT_REGISTER "r"
#define DIVIDE_CLOBBERS "cc"
#define FLOAT_ADD "fadd %d0, %d0, %d1"
#define FLOAT_MULTIPLY "fmul %d0, %d0, %d1"
#define FLOAT_DIVIDE "fdiv %d0, %d0, %d1"
// It divides %1 by %2.
#define FLOAT_DIVIDE_ANEW "fdiv %d0, %d1, %d2"
#define JUMP "b 1f\nnop\n.balign 16\n1:"
#define SKIP_IF_ZERO "cmp %w0, #0\nb.eq 1f\nnop\n1:"
#define MEMORY_BARRIER "dmb ish"
#define COMPLETION_BARRIER "dsb ish"
// More than any main TLB holds.
#define MANY_PAGES 2048

CHAIN(instruction_barrier, "isb", "r", 0L, 0L)
CHAIN(vector, "add %0.2s, %0.2s, %1.2s", "w", 1.0, 1.0)

// No board has overlays, so nothing here times them.
static void measure_own(void) {
  MEASURE(instruction_barrier, turns);
  MEASURE(vector, turns);
}

// The user names the core with --like.
static void describe_processor(void) {}
