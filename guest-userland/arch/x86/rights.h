// SPDX-License-Identifier: MIT
// Writes of the rights register, PKRU. `closed` has the closing bit of each key that pools use, and
// the program's own keys keep their rights.
//
// As in ERIM (Vahldiek-Oberwagner et al., USENIX Security 2019), a check follows each write. Code
// that jumps to the write with a value of its own then traps.
#ifndef X86_RIGHTS_H
#define X86_RIGHTS_H

#include <stdint.h>

#define HAS_KEYS true
#define KEY_COUNT 16
#define FLUSH_INTERRUPTS true

// A key has two bits: this one forbids all access, and the next one writing.
static inline uint32_t closing_bits(int key) { return UINT32_C(1) << 2 * key; }

// The bits that stay set when the key is opened.
static inline uint32_t opener_of(int key) { return ~(3 * closing_bits(key)); }

static inline void open_one_key(uint32_t opener, const uint32_t *closed) {
  __asm__ volatile(
      "rdpkru\n\t"
      "or %[closed], %%eax\n\t"
      "and %[opener], %%eax\n\t"
      "wrpkru\n\t"
      // At most one of the keys may be open.
      "not %%eax\n\t"
      "and %[closed], %%eax\n\t"
      "lea -1(%%rax), %%edx\n\t"
      "test %%eax, %%edx\n\t"
      "jz 1f\n\t"
      "ud2\n"
      "1:"
      :
      : [closed] "m"(*closed), [opener] "r"(opener), "c"(0)
      : "eax", "edx", "cc", "memory");
}

static inline void close_keys(const uint32_t *closed) {
  __asm__ volatile(
      "rdpkru\n\t"
      "or %[closed], %%eax\n\t"
      "wrpkru\n\t"
      "not %%eax\n\t"
      "test %[closed], %%eax\n\t"
      "jz 1f\n\t"
      "ud2\n"
      "1:"
      :
      : [closed] "m"(*closed), "c"(0)
      : "eax", "edx", "cc", "memory");
}

#endif
