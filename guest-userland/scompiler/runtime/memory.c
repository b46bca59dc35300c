// SPDX-License-Identifier: MIT
// What the compiler's copies and fills become, once they have been checked.
#include <stddef.h>
#include <stdint.h>

#define PIECE 16

typedef char piece __attribute__((vector_size(PIECE), aligned(1), may_alias));

// The ends may overlap.
void __shred_copy(char *to, const char *from, size_t size) {
  if ((uintptr_t)to - (uintptr_t)from >= size) {
    const char *end = from + size;

#pragma clang loop vectorize(disable) unroll(disable)
    for (; end - from >= PIECE; to += PIECE, from += PIECE) *(piece *)to = *(const piece *)from;
#pragma clang loop vectorize(disable) unroll(disable)
    while (from < end) *to++ = *from++;
  } else {
#pragma clang loop vectorize(disable) unroll(disable)
    while (size--) to[size] = from[size];
  }
}

void __shred_fill(char *to, int value, size_t size) {
  const char *end = to + size;

#pragma clang loop vectorize(disable) unroll(disable)
  for (; end - to >= PIECE; to += PIECE) *(piece *)to = (piece){0} + (char)value;
#pragma clang loop vectorize(disable) unroll(disable)
  while (to < end) *to++ = value;
}

int memcmp(const void *first, const void *second, size_t size) {
  const unsigned char *a = first, *b = second;

  for (; size; size--, a++, b++) {
    if (*a != *b) return *a - *b;
  }
  return 0;
}

int bcmp(const void *first, const void *second, size_t size) { return memcmp(first, second, size); }
