/* SPDX-License-Identifier: MIT */
/* Writing strings. Each copy is a length and one memcpy(), which is what the compiler checks. */
#include "libc.h"

#include <strings.h>

void *mempcpy(void *to, const void *from, size_t size) {
  memcpy(to, from, size);
  return (char *)to + size;
}

void *memccpy(void *to, const void *from, int c, size_t size) {
  const char *last = memchr(from, c, size);
  char *end = mempcpy(to, from, last ? (size_t)(last + 1 - (const char *)from) : size);
  return last ? end : NULL;
}

char *stpcpy(char *to, const char *from) { return (char *)mempcpy(to, from, strlen(from) + 1) - 1; }

char *strcpy(char *to, const char *from) {
  stpcpy(to, from);
  return to;
}

char *stpncpy(char *to, const char *from, size_t size) {
  size_t length = strnlen(from, size);
  memcpy(to, from, length);
  memset(to + length, 0, size - length);
  return to + length;
}

char *strncpy(char *to, const char *from, size_t size) {
  stpncpy(to, from, size);
  return to;
}

char *strncat(char *to, const char *from, size_t limit) {
  *(char *)mempcpy(to + strlen(to), from, strnlen(from, limit)) = 0;
  return to;
}

char *strcat(char *to, const char *from) { return strncat(to, from, SIZE_MAX); }
void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }
void bzero(void *to, size_t size) { memset(to, 0, size); }

void explicit_bzero(void *to, size_t size) {
  memset(to, 0, size);
  __asm__ volatile("" : : "r"(to) : "memory");
}

char *strtok_r(char *text, const char *separators, char **rest) {
  if (!text) text = *rest;
  text += strspn(text, separators);
  char *end = text + strcspn(text, separators);
  bool found = end != text;
  if (*end) *end++ = 0;
  *rest = end;
  return found ? text : NULL;
}

char *strsep(char **rest, const char *separators) {
  char *text = *rest;
  if (!text) return NULL;
  char *end = strpbrk(text, separators);
  if (end) *end++ = 0;
  *rest = end;
  return text;
}
