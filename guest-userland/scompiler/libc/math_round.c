/* SPDX-License-Identifier: MIT */
/* Rounding to whole numbers, differences and remainders. All results equal glibc's. */
#include "math_pair.h"

#include <limits.h>

/* From here on, every double is a whole number. */
#define WHOLE 0x1p52

SHIFTS_64_BITS double trunc(double x) {
  if (isnan(x)) return x + x;
  if (magnitude(x) >= WHOLE) return x;
  if (magnitude(x) < 1) return times_sign(0, x);
  return from_bits(bits_of(x) & ~(FRACTION_MASK >> shred_exponent(x)));
}

double floor(double x) {
  double whole = trunc(x);
  return whole > x ? whole - 1 : whole;
}

double ceil(double x) {
  double whole = trunc(x);
  return whole < x ? whole + 1 : whole;
}

double round(double x) {
  double whole = trunc(x);
  return magnitude(x - whole) >= 0.5 ? whole + times_sign(1, x) : whole;
}

/* The sum has no bits left for a fraction, so the CPU rounds it, in its current direction. */
double rint(double x) {
  if (!(magnitude(x) < WHOLE)) return trunc(x);
  double shift = times_sign(WHOLE, x);
  return __builtin_copysign(x + shift - shift, x);
}

double nearbyint(double x) { return rint(x); }

/* C leaves the result open if it does not fit. It is the least number here, as on x86. */
static long to_long(double whole) {
  return whole >= (double)LONG_MIN && whole < -(double)LONG_MIN ? (long)whole : LONG_MIN;
}

static long long to_long_long(double whole) {
  return magnitude(whole) < 0x1p63 ? (long long)whole : LLONG_MIN;
}

long lrint(double x) { return to_long(rint(x)); }
long lround(double x) { return to_long(round(x)); }
long long llrint(double x) { return to_long_long(rint(x)); }
long long llround(double x) { return to_long_long(round(x)); }

double modf(double x, double *whole) {
  double part = trunc(x);
  *whole = part;
  return times_sign(isinf(x) ? 0 : magnitude(x - part), x);
}

double fdim(double x, double y) {
  if (x <= y) return 0;
  return isfinite(x) && isfinite(y) ? check_range(x - y) : x - y;
}

/*
 * Long division in binary, for a finite x >= 0 and y > 0. Before each step x < 2 * multiple, so the
 * difference is exact (Sterbenz's lemma).
 */
static double rest_of(double x, double y) {
  if (x < y) return x;
  int steps = shred_exponent(x) - shred_exponent(y);
  for (double multiple = shred_scale(y, steps); steps >= 0; steps--, multiple /= 2) {
    if (x >= multiple) x -= multiple;
  }
  return x;
}

double fmod(double x, double y) {
  if (isunordered(x, y)) return x + y;
  if (isinf(x) || y == 0) return domain_error();
  return times_sign(rest_of(magnitude(x), magnitude(y)), x);
}

double remainder(double x, double y) {
  if (isunordered(x, y)) return x + y;
  if (isinf(x) || y == 0) return domain_error();

  /* An even multiple goes first. Then a tie at 1/2 rounds down, and one at 3/2 rounds up. */
  double divisor = magnitude(y), rest = rest_of(magnitude(x), 2 * divisor);
  if (2 * rest > divisor) {
    rest -= divisor;
    if (2 * rest >= divisor) rest -= divisor;
  }
  return times_sign(rest, x);
}
