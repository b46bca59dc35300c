/* SPDX-License-Identifier: MIT */
/* What the compiler and Mbed TLS expect. glibc's versions choose their code at run time. */
#include <stdint.h>
#include <string.h>

/* Or these loops become calls of themselves. */
#pragma GCC optimize("no-tree-loop-distribute-patterns")

/* Both architectures load a word from any address. */
typedef unsigned long __attribute__((may_alias, aligned(1))) word;
#define BLOCK (4 * sizeof(word))

/* The last word overlaps the one before it, in place of a tail of single bytes. */
static inline void *copy_upwards(void *to, const void *from, size_t bytes) {
  unsigned char *out = to;
  const unsigned char *in = from;

  if (bytes < sizeof(word)) {
    while (bytes--) *out++ = *in++;
    return to;
  }
  const word last = *(word *)(in + bytes - sizeof(word));

  for (; bytes >= BLOCK; bytes -= BLOCK, in += BLOCK, out += BLOCK) {
    const word a = ((word *)in)[0], b = ((word *)in)[1], c = ((word *)in)[2], d = ((word *)in)[3];

    ((word *)out)[0] = a, ((word *)out)[1] = b, ((word *)out)[2] = c, ((word *)out)[3] = d;
  }
  for (size_t at = 0; at + sizeof(word) < bytes; at += sizeof(word)) {
    *(word *)(out + at) = *(word *)(in + at);
  }
  *(word *)(out + bytes - sizeof(word)) = last;
  return to;
}

void *memcpy(void *to, const void *from, size_t bytes) { return copy_upwards(to, from, bytes); }

void *memmove(void *to, const void *from, size_t bytes) {
  if ((uintptr_t)to - (uintptr_t)from >= bytes) return copy_upwards(to, from, bytes);
  while (bytes--) ((char *)to)[bytes] = ((const char *)from)[bytes];
  return to;
}

void *memset(void *to, int value, size_t bytes) {
  const word spread = (unsigned char)value * (-1ul / 255);
  unsigned char *out = to;

  if (bytes < sizeof(word)) {
    while (bytes--) *out++ = value;
    return to;
  }
  for (; bytes >= BLOCK; bytes -= BLOCK, out += BLOCK) {
    ((word *)out)[0] = ((word *)out)[1] = ((word *)out)[2] = ((word *)out)[3] = spread;
  }
  for (size_t at = 0; at + sizeof(word) < bytes; at += sizeof(word)) *(word *)(out + at) = spread;
  *(word *)(out + bytes - sizeof(word)) = spread;
  return to;
}

void explicit_bzero(void *to, size_t bytes) {
  memset(to, 0, bytes);
  __asm__ volatile("" : : "r"(to) : "memory");
}

int memcmp(const void *first, const void *second, size_t bytes) {
  for (const unsigned char *a = first, *b = second; bytes--; a++, b++) {
    if (*a != *b) return *a - *b;
  }
  return 0;
}

size_t strlen(const char *text) {
  const char *end = text;

  while (*end) end++;
  return end - text;
}

char *strchr(const char *text, int wanted) {
  while (*text && *text != (char)wanted) text++;
  return *text == (char)wanted ? (char *)text : NULL;
}

int strcmp(const char *a, const char *b) { return memcmp(a, b, strlen(a) + 1); }
