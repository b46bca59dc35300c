// SPDX-License-Identifier: MIT
// In glibc from 2.33 to 2.36, and in programs with the Gnulib of those years, mkstemp() and its kin
// make a name from an address on the stack. They mix the clock into it, and multiply it by a
// constant. Every variant would get another name, and some would go on to call getrandom.
//
// The monitor shifts that constant to the left, in every variant's copy of the code. The product
// then depends only on the address's low bits, which all variants share, and on the clock's.
#include <string.h>

#include "tracing.h"

#define MULTIPLIER 2862933555777941757ul
// The address is divided by 16 first.
#define BITS_KEPT 22
// Other generators have that multiplier too. Only this code also has 21 * 62^10, or one less.
#define LANDMARK "\xa7\x0a\xdb\x98\x99\xf4"
#define NEARBY 1024
#define CHUNK (64 << 10)

static void mend_around(uint64_t landmark, uint64_t start) {
  const uint64_t from = landmark - start > NEARBY ? landmark - NEARBY : start;
  const uint64_t old = MULTIPLIER, new = MULTIPLIER << (64 - BITS_KEPT);
  uint8_t code[2 * NEARBY];
  const uint8_t *end = code + peek(leader, from, code, sizeof code);

  for (const uint8_t *at = code; (at = memmem(at, end - at, &old, sizeof old)); at += sizeof old) {
    FOR_VARIANTS(v) poke_code(v, counterpart(v, from + (at - code)), &new, sizeof new);
  }
}

void mend_temporary_names(uint64_t address, uint64_t bytes) {
  static uint8_t code[CHUNK + sizeof LANDMARK];

  for (uint64_t done = 0; done < bytes; done += CHUNK) {
    const size_t wanted = bytes - done < sizeof code ? bytes - done : sizeof code;
    const uint8_t *end = code + peek(leader, address + done, code, wanted);

    for (const uint8_t *at = code; (at = memmem(at, end - at, LANDMARK, sizeof LANDMARK - 1));
         at++) {
      mend_around(address + done + (at - code), address);
    }
  }
}
