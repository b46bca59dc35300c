/* SPDX-License-Identifier: MIT */
/*
 * Conversions between 64-bit integers and floating point, for which 32-bit ARM has no instructions.
 * pass/floating.cc calls them by libgcc's names. They convert only 32 bits at a time themselves.
 *
 * A number that fits in 32 bits is simply cast. That is quick, and it shows the check at the link
 * that a conversion is a copy.
 */
#include "math_pair.h"

/* Both terms are exact, so the result is rounded once. */
double __floatundidf(uint64_t n) {
  if (n <= UINT32_MAX) return (uint32_t)n;
  return (uint32_t)(n >> 32) * 0x1p32 + (uint32_t)n;
}

double __floatdidf(int64_t n) {
  if (n == (int32_t)n) return (int32_t)n;
  return (int32_t)(n >> 32) * 0x1p32 + (uint32_t)n;
}

/*
 * A float is made from a double, and rounding twice could be wrong. So a number that is too long
 * for a double has its low 12 bits replaced by one, which says whether any was set.
 */
static uint64_t shorten(uint64_t n) { return n & 0xfff ? (n & ~0xfffull) | 0x800 : n; }

float __floatundisf(uint64_t n) { return __floatundidf(n < 1ull << 53 ? n : shorten(n)); }

float __floatdisf(int64_t n) {
  return __floatdidf(n > -(1ll << 53) && n < 1ll << 53 ? n : (int64_t)shorten(n));
}

/* C leaves the result open if it does not fit. Here it is the nearest that does, or 0 for NaN. */
uint64_t __fixunsdfdi(double x) {
  if (!(x >= 1)) return 0;
  if (x < 0x1p32) return (uint32_t)x;
  if (x >= 0x1p64) return UINT64_MAX;
  uint32_t upper = x * 0x1p-32;
  return (uint64_t)upper << 32 | (uint32_t)(x - upper * 0x1p32);
}

int64_t __fixdfdi(double x) {
  if (magnitude(x) >= 0x1p63) return x < 0 ? INT64_MIN : INT64_MAX;
  return x < 0 ? -__fixunsdfdi(-x) : __fixunsdfdi(x);
}

uint64_t __fixunssfdi(float x) { return __fixunsdfdi(x); }
int64_t __fixsfdi(float x) { return __fixdfdi(x); }
