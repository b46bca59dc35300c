/* SPDX-License-Identifier: MIT */
/* Exponentials and hyperbolic functions. With x = k ln 2 + r, e^x = 2^k e^r and |r| < 0.35. */
#include "math_pair.h"

/* e^x is out of range well before this. */
#define OUT_OF_RANGE 800
/* From here on, 1 is less than 2^-72 of e^x. */
#define LARGE 50

/*
 * Taylor's series of e^r - 1, as r (1 + r/2 (1 + r/3 (1 + ...))). What follows r^16 is below 2^-70.
 * The inner terms are small enough for doubles.
 */
static pair series(pair r) {
  double inner = 1;
  for (int n = 16; n > 4; n--) inner = 1 + inner * r.hi / n;
  pair sum = widen(inner);
  for (int n = 4; n > 1; n--) sum = add(widen(1), divide(multiply(sum, r), widen(n)));
  return multiply(sum, r);
}

static int doublings(double x) { return (int)(x / ln_2.hi + times_sign(0.5, x)); }

/* Returns e^x / 2^k. */
static pair exp_of_rest(pair x, int k) {
  return add(widen(1), series(add(x, multiply(ln_2, widen(-k)))));
}

double shred_exp(pair x, int n) {
  if (magnitude(x.hi) > OUT_OF_RANGE) return check_range(x.hi > 0 ? INFINITY : 0);
  int k = doublings(x.hi);
  return check_range(shred_scale(exp_of_rest(x, k).hi, k + n));
}

/* Returns e^x - 1, for |x| <= LARGE. */
static pair exp_minus_one(double x) {
  int k = doublings(x);
  if (k == 0) return series(widen(x));
  return add(exp_of_rest(widen(x), k) * shred_scale(1, k), widen(-1));
}

double exp(double x) {
  if (!isfinite(x)) return x < 0 ? 0 : x + x;
  return shred_exp(widen(x), 0);
}

double exp2(double x) {
  if (!isfinite(x)) return x < 0 ? 0 : x + x;
  double limited = clamp(x, 2 * OUT_OF_RANGE);
  int whole = (int)limited;
  return shred_exp(multiply(ln_2, widen(limited - whole)), whole);
}

double expm1(double x) {
  if (isnan(x) || x == 0) return x + x;
  return x > LARGE ? exp(x) : exp_minus_one(clamp(x, LARGE)).hi;
}

/* With u = e^x - 1, sinh x = (u + u / (u + 1)) / 2. Nothing cancels for x >= 0. */
double sinh(double x) {
  if (!isfinite(x)) return x + x;
  if (magnitude(x) > LARGE) return times_sign(shred_exp(widen(magnitude(x)), -1), x);
  pair u = exp_minus_one(magnitude(x));
  return times_sign(add(u, divide(u, add(u, widen(1)))).hi / 2, x);
}

double cosh(double x) {
  if (!isfinite(x)) return x * x;
  if (magnitude(x) > LARGE) return shred_exp(widen(magnitude(x)), -1);
  pair power = add(exp_minus_one(magnitude(x)), widen(1));
  return add(power, divide(widen(1), power)).hi / 2;
}

/* With u = e^2x - 1, tanh x = u / (u + 2). */
double tanh(double x) {
  if (isnan(x)) return x + x;
  pair u = exp_minus_one(clamp(2 * magnitude(x), LARGE));
  return times_sign(divide(u, add(u, widen(2))).hi, x);
}
