/* SPDX-License-Identifier: MIT */
/* Measuring, comparing and searching. These only read, and know only the C locale. */
#include "libc.h"

#include <strings.h>

size_t strnlen(const char *text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length]) length++;
  return length;
}

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

static int folded(unsigned char c, bool fold) { return fold && c >= 'A' && c <= 'Z' ? c + 32 : c; }

static inline int compare(const char *a, const char *b, size_t limit, bool fold) {
  for (size_t i = 0; i < limit; i++) {
    int difference = folded(a[i], fold) - folded(b[i], fold);
    if (difference || !a[i]) return difference;
  }
  return 0;
}

int strcmp(const char *a, const char *b) { return compare(a, b, SIZE_MAX, false); }
int strncmp(const char *a, const char *b, size_t limit) { return compare(a, b, limit, false); }
int strcasecmp(const char *a, const char *b) { return compare(a, b, SIZE_MAX, true); }
int strncasecmp(const char *a, const char *b, size_t limit) { return compare(a, b, limit, true); }

void *memchr(const void *bytes, int c, size_t size) {
  for (const unsigned char *at = bytes; size--; at++)
    if (*at == (unsigned char)c) return (void *)at;
  return NULL;
}

void *memrchr(const void *bytes, int c, size_t size) {
  const unsigned char *start = bytes;
  while (size--)
    if (start[size] == (unsigned char)c) return (void *)(start + size);
  return NULL;
}

char *strchrnul(const char *text, int c) {
  while (*text && *text != (char)c) text++;
  return (char *)text;
}

char *strchr(const char *text, int c) {
  char *at = strchrnul(text, c);
  return *at == (char)c ? at : NULL;
}

char *strrchr(const char *text, int c) { return memrchr(text, c, strlen(text) + 1); }
char *index(const char *text, int c) { return strchr(text, c); }
char *rindex(const char *text, int c) { return strrchr(text, c); }

static size_t span(const char *text, const char *set, bool members) {
  size_t length = 0;
  while (text[length] && (*strchrnul(set, text[length]) != 0) == members) length++;
  return length;
}

size_t strspn(const char *text, const char *set) { return span(text, set, true); }
size_t strcspn(const char *text, const char *set) { return span(text, set, false); }

char *strpbrk(const char *text, const char *set) {
  text += strcspn(text, set);
  return *text ? (char *)text : NULL;
}

void *memmem(const void *bytes, size_t size, const void *wanted, size_t length) {
  if (!length) return (void *)bytes;
  for (const char *at = bytes; size >= length; at++, size--)
    if (*at == *(const char *)wanted && !memcmp(at, wanted, length)) return (void *)at;
  return NULL;
}

static inline char *find(const char *text, const char *wanted, bool fold) {
  for (size_t length = strlen(wanted); compare(text, wanted, length, fold); text++)
    if (!*text) return NULL;
  return (char *)text;
}

char *strstr(const char *text, const char *wanted) { return find(text, wanted, false); }
char *strcasestr(const char *text, const char *wanted) { return find(text, wanted, true); }
