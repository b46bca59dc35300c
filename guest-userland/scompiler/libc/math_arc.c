/* SPDX-License-Identifier: MIT */
/* The inverse trigonometric functions. Each finds the angle of a point (x, y). */
#include "math_pair.h"

/* Below this, atan t and t agree to 120 bits. */
#define TINY 0x1p-60

/* For 0 <= t <= 1. Halving the angle twice brings t below 0.2, where the series is quick. */
static pair arctangent(pair t) {
  if (t.hi < TINY) return t;
  for (int halving = 0; halving < 2; halving++) {
    t = divide(t, add(widen(1), square_root(add(widen(1), multiply(t, t)))));
  }
  return multiply(t, shred_odd_series(-multiply(t, t))) * 4;
}

/* Returns an angle from 0 to pi. y is not negative, and the larger of |x| and y is near 1. */
static double angle(pair y, pair x) {
  pair across = x.hi < 0 ? -x : x;
  pair acute = y.hi <= across.hi ? arctangent(divide(y, across))
                                 : add(half_pi, -arctangent(divide(across, y)));
  return x.hi < 0 ? add(half_pi * 2, -acute).hi : acute.hi;
}

/* Returns the root of 1 - x^2. */
static pair other_side(double x) {
  return square_root(multiply(exact_sum(1, -x), exact_sum(1, x)));
}

double asin(double x) {
  if (isnan(x)) return x + x;
  if (magnitude(x) > 1) return domain_error();
  return times_sign(angle(widen(magnitude(x)), other_side(x)), x);
}

double acos(double x) {
  if (isnan(x)) return x + x;
  if (magnitude(x) > 1) return domain_error();
  return angle(other_side(x), widen(x));
}

double atan2(double y, double x) {
  if (isunordered(x, y)) return x + y;
  if (y == 0) return times_sign(signbit(x) ? 2 * half_pi.hi : 0, y);
  if (isinf(x) || isinf(y)) {
    return times_sign(angle(widen(isinf(y) ? 1 : 0), widen(isinf(x) ? times_sign(1, x) : 0)), y);
  }
  /* Scaling could lose bits of so small a y. */
  if (x > 0 && magnitude(y / x) < TINY) return check_range(y / x);

  int k = shred_exponent(magnitude(x) > magnitude(y) ? x : y);
  return times_sign(angle(widen(shred_scale(magnitude(y), -k)), widen(shred_scale(x, -k))), y);
}

double atan(double x) { return atan2(x, 1); }
