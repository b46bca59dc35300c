// SPDX-License-Identifier: MIT
// Writes of the rights register, POR_EL0. `closed` has the field of each key that pools use, and
// the program's own keys keep their rights. As on x86, a check follows each write.
#ifndef ARM64_RIGHTS_H
#define ARM64_RIGHTS_H

#include <stdint.h>

#define HAS_KEYS true
#define KEY_COUNT 8
#define FLUSH_INTERRUPTS false
// Older assemblers do not know its name.
#define POR_EL0 "s3_3_c10_c2_4"

// A key has four bits, of which the first allows reading, the next execution and the third writing.
static inline uint32_t closing_bits(int key) { return UINT32_C(0xf) << 4 * key; }

// The bits that are set when the key is opened.
static inline uint32_t opener_of(int key) { return UINT32_C(0x5) << 4 * key; }

static inline void open_one_key(uint32_t opener, const uint32_t *closed) {
  __asm__ volatile("mrs x9, " POR_EL0
                   "\n\t"
                   "ldr w10, %[closed]\n\t"
                   "bic w9, w9, w10\n\t"
                   "orr w9, w9, %w[opener]\n\t"
                   "msr " POR_EL0
                   ", x9\n\t"
                   "isb\n\t"
                   // At most one of the keys may be open. This shifts the lowest such field out.
                   "ldr w10, %[closed]\n\t"
                   "and w9, w9, w10\n\t"
                   "rbit w10, w9\n\t"
                   "clz w10, w10\n\t"
                   "orr w10, w10, #3\n\t"
                   "lsr x9, x9, x10\n\t"
                   "cmp x9, #1\n\t"
                   "b.ls 1f\n\t"
                   "udf #0\n"
                   "1:"
                   :
                   : [closed] "m"(*closed), [opener] "r"(opener)
                   : "x9", "x10", "cc", "memory");
}

static inline void close_keys(const uint32_t *closed) {
  __asm__ volatile("mrs x9, " POR_EL0
                   "\n\t"
                   "ldr w10, %[closed]\n\t"
                   "bic w9, w9, w10\n\t"
                   "msr " POR_EL0
                   ", x9\n\t"
                   "isb\n\t"
                   "ldr w10, %[closed]\n\t"
                   "tst w9, w10\n\t"
                   "b.eq 1f\n\t"
                   "udf #0\n"
                   "1:"
                   :
                   : [closed] "m"(*closed)
                   : "x9", "x10", "cc", "memory");
}

#endif
