/* SPDX-License-Identifier: MIT */
/* Powers and roots. */
#include "math_pair.h"

static bool is_whole(double x) { return trunc(x) == x; }
static bool is_odd(double x) { return is_whole(x) && !is_whole(x / 2); }

/* Returns x^y = e^(y ln x), for x >= 0 and a finite y that is not zero. */
static double positive_power(double x, double y) {
  if (x == 0) return y > 0 ? 0 : check_range(INFINITY);
  if (isinf(x)) return y > 0 ? INFINITY : 0;
  /* Unless x is 1, |ln x| >= 2^-53. So a larger y is just as far out of range. */
  return shred_exp(multiply(shred_log(widen(x)), widen(clamp(y, 0x1p64))), 0);
}

double pow(double x, double y) {
  if (__builtin_issignaling(x) || __builtin_issignaling(y)) return x + y;
  if (x == 1 || y == 0) return 1;
  if (isunordered(x, y)) return x + y;
  if (isinf(y)) return x == -1 ? 1 : (magnitude(x) > 1) == (y > 0) ? INFINITY : 0;
  if (x < 0 && isfinite(x) && !is_whole(y)) return domain_error();
  double result = positive_power(magnitude(x), y);
  return is_odd(y) ? times_sign(result, x) : result;
}

double sqrt(double x) { return x < 0 ? domain_error() : __builtin_elementwise_sqrt(x); }

/* Newton's method. With x = 8^k m and 1 <= m < 8, the root of m is between 1 and 2. */
double cbrt(double x) {
  if (x == 0 || !isfinite(x)) return x + x;
  int exponent = shred_exponent(x), k = (exponent < 0 ? exponent - 2 : exponent) / 3;
  double m = shred_scale(magnitude(x), -3 * k), root = 1.5;
  /* Five steps give 33 bits. The last one doubles them, with its rest taken in pairs. */
  for (int step = 0; step < 5; step++) root = (2 * root + m / (root * root)) / 3;
  pair rest = add(widen(m), multiply(exact_product(root, root), widen(-root)));
  return times_sign(shred_scale(root + rest.hi / (3 * root * root), k), x);
}

double hypot(double x, double y) {
  if (__builtin_issignaling(x) || __builtin_issignaling(y)) return x + y;
  if (isinf(x) || isinf(y)) return INFINITY;
  if (isunordered(x, y)) return x + y;
  if (x == 0 && y == 0) return 0;

  /* With the longer side near 1, a square underflows only if it is too small to matter. */
  int k = shred_exponent(magnitude(x) > magnitude(y) ? x : y);
  double a = shred_scale(x, -k), b = shred_scale(y, -k);
  return check_range(shred_scale(square_root(add(exact_product(a, a), exact_product(b, b))).hi, k));
}
