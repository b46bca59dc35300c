/* SPDX-License-Identifier: MIT */
/*
 * The functions on floats, as those on doubles with the result rounded again. An exact function
 * stays exact: its double is the true value, or (fdim and sqrt) has over twice the bits of a float.
 */
#include "math_pair.h"

/* A double that is in range may be too large or too small for a float. */
static float narrow(double result) {
  float rounded = result;
  if (result != 0 && isfinite(result)) check_range(rounded);
  return rounded;
}

#define UNARY(name) \
  float name##f(float x) { return narrow(name(x)); }
#define BINARY(name) \
  float name##f(float x, float y) { return narrow(name(x, y)); }
/* These have a result for a quiet NaN but not for a signaling one, which widening would quiet. */
#define BINARY_SIGNALING(name)                                              \
  float name##f(float x, float y) {                                         \
    if (__builtin_issignaling(x) || __builtin_issignaling(y)) return x + y; \
    return narrow(name(x, y));                                              \
  }

UNARY(floor)
UNARY(ceil)
UNARY(trunc)
UNARY(round)
UNARY(rint)
UNARY(nearbyint)
BINARY(fdim)
BINARY(fmod)
BINARY(remainder)

UNARY(sqrt)
UNARY(cbrt)
BINARY_SIGNALING(hypot)
BINARY_SIGNALING(pow)

UNARY(exp)
UNARY(exp2)
UNARY(expm1)
UNARY(sinh)
UNARY(cosh)
UNARY(tanh)
UNARY(log)
UNARY(log2)
UNARY(log10)
UNARY(log1p)

UNARY(sin)
UNARY(cos)
UNARY(tan)
UNARY(asin)
UNARY(acos)
UNARY(atan)
BINARY(atan2)

long lrintf(float x) { return lrint(x); }
long lroundf(float x) { return lround(x); }
long long llrintf(float x) { return llrint(x); }
long long llroundf(float x) { return llround(x); }

float scalbnf(float x, int n) { return narrow(scalbn(x, n)); }
float ldexpf(float x, int n) { return scalbnf(x, n); }
float frexpf(float x, int *exponent) { return frexp(x, exponent); }

float modff(float x, float *whole) {
  double part;
  *whole = trunc(x);
  return modf(x, &part);
}
