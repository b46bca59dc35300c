/* SPDX-License-Identifier: MIT */
/* Parsing integers, their magnitudes and their byte order. */
#include "libc.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

/* 36 for what is a digit in no base. */
static int digit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return (c | 32) >= 'a' && (c | 32) <= 'z' ? (c | 32) - 'a' + 10 : 36;
}

static bool has_prefix(const char *at, char letter, int base) {
  return at[0] == '0' && (at[1] | 32) == letter && digit(at[2]) < base;
}

/* IN_C23 takes the prefix 0b as well as 0x. */
enum { IS_SIGNED = 1, IN_C23 = 2 };

/* `most` is the largest value of the result's type. */
static uint64_t parse(const char *text, char **end, int base, uint64_t most, int how) {
  if (base < 0 || base == 1 || base > 36) {
    errno = EINVAL;
    return 0;
  }
  const char *at = text;
  while (isspace(*at)) at++;
  bool negative = *at == '-';
  if (negative || *at == '+') at++;
  if ((!base || base == 16) && has_prefix(at, 'x', 16)) {
    at += 2;
    base = 16;
  } else if (how & IN_C23 && (!base || base == 2) && has_prefix(at, 'b', 2)) {
    at += 2;
    base = 2;
  }
  if (!base) base = *at == '0' ? 8 : 10;

  const char *first = at;
  uint64_t value = 0;
  bool overflow = false;
  for (; digit(*at) < base; at++) {
    overflow |= __builtin_mul_overflow(value, (uint64_t)base, &value);
    overflow |= __builtin_add_overflow(value, (uint64_t)digit(*at), &value);
  }
  if (end) *end = (char *)(at == first ? text : at);
  if (how & IS_SIGNED && negative) most++;
  if (overflow || value > most) {
    errno = ERANGE;
    return most;
  }
  return negative ? -value : value;
}

long strtol(const char *text, char **end, int base) {
  return (long)parse(text, end, base, LONG_MAX, IS_SIGNED);
}

unsigned long strtoul(const char *text, char **end, int base) {
  return (unsigned long)parse(text, end, base, ULONG_MAX, 0);
}

long long strtoll(const char *text, char **end, int base) {
  return (long long)parse(text, end, base, LLONG_MAX, IS_SIGNED);
}

unsigned long long strtoull(const char *text, char **end, int base) {
  return parse(text, end, base, ULLONG_MAX, 0);
}

intmax_t strtoimax(const char *text, char **end, int base) { return strtoll(text, end, base); }
uintmax_t strtoumax(const char *text, char **end, int base) { return strtoull(text, end, base); }

/* From glibc 2.38 on, a program for C23 or with _GNU_SOURCE calls these instead. */
#define FOR_C23(type, name, most, how)                           \
  type __isoc23_##name(const char *text, char **end, int base) { \
    return (type)parse(text, end, base, most, how | IN_C23);     \
  }
FOR_C23(long, strtol, LONG_MAX, IS_SIGNED)
FOR_C23(long long, strtoll, LLONG_MAX, IS_SIGNED)
FOR_C23(intmax_t, strtoimax, INTMAX_MAX, IS_SIGNED)
FOR_C23(unsigned long, strtoul, ULONG_MAX, 0)
FOR_C23(unsigned long long, strtoull, ULLONG_MAX, 0)
FOR_C23(uintmax_t, strtoumax, UINTMAX_MAX, 0)

int atoi(const char *text) { return (int)strtol(text, NULL, 10); }
long atol(const char *text) { return strtol(text, NULL, 10); }
long long atoll(const char *text) { return strtoll(text, NULL, 10); }

int abs(int value) { return value < 0 ? -value : value; }
long labs(long value) { return value < 0 ? -value : value; }
long long llabs(long long value) { return value < 0 ? -value : value; }

/* Both guests are little-endian. The parentheses keep glibc's macros away. */
uint32_t(htonl)(uint32_t value) { return __builtin_bswap32(value); }
uint32_t(ntohl)(uint32_t value) { return __builtin_bswap32(value); }
uint16_t(htons)(uint16_t value) { return __builtin_bswap16(value); }
uint16_t(ntohs)(uint16_t value) { return __builtin_bswap16(value); }
