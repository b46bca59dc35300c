/* SPDX-License-Identifier: MIT */
/* Logarithms. With x = 2^k m and m near 1, ln x = k ln 2 + 2 atanh((m - 1) / (m + 1)). */
#include "math_pair.h"

/* What follows z^15 is below 2^-79. From z^4 on, the terms are small enough for doubles. */
pair shred_odd_series(pair z) {
  double inner = 0;
  for (int n = 31; n > 7; n -= 2) inner = 1.0 / n + inner * z.hi;
  pair sum = widen(inner);
  for (int n = 7; n > 0; n -= 2) sum = add(divide(widen(1), widen(n)), multiply(sum, z));
  return sum;
}

pair shred_log(pair x) {
  /* m is between the roots of 1/2 and 2, so |s| < 0.172. */
  int k = shred_exponent(x.hi) + (shred_significand(x.hi) > M_SQRT2);
  pair m = PAIR(shred_scale(x.hi, -k), shred_scale(x.lo, -k));
  pair s = divide(add(m, widen(-1)), add(m, widen(1)));
  return add(multiply(ln_2, widen(k)), multiply(s, shred_odd_series(multiply(s, s))) * 2);
}

static double logarithm(pair x, pair ln_base) {
  if (x.hi < 0) return domain_error();
  if (x.hi == 0) return check_range(-INFINITY);
  if (!isfinite(x.hi)) return x.hi + x.hi;
  return divide(shred_log(x), ln_base).hi;
}

double log(double x) { return logarithm(widen(x), widen(1)); }
double log2(double x) { return logarithm(widen(x), ln_2); }
double log10(double x) { return logarithm(widen(x), ln_10); }

double log1p(double x) {
  /* This rounds to x. The series would halve x, and so lose a bit of a subnormal number. */
  if (magnitude(x) < 0x1p-60) return x - x * x / 2;
  return logarithm(exact_sum(x, 1), widen(1));
}
