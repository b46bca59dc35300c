/* SPDX-License-Identifier: MIT */
/* The parts of a number: its sign, exponent, significand and class. All results are exact. */
#include "math_pair.h"

#define LEAST_EXPONENT (1 - EXPONENT_BIAS)
/* Enough to make any subnormal number normal. */
#define LIFT_BITS 128
/* Scaling by more than this takes any number out of range. */
#define MOST_SCALE 4096

static double power_of_two(int n) {
  return from_bits((uint64_t)(n + EXPONENT_BIAS) << FRACTION_BITS);
}

static bool is_ordinary(double x) { return x != 0 && isfinite(x); }

int shred_exponent(double x) {
  int lift = isnormal(x) ? 0 : LIFT_BITS;
  return (int)(bits_of(magnitude(x) * power_of_two(lift)) >> FRACTION_BITS) - EXPONENT_BIAS - lift;
}

double shred_significand(double x) {
  double normal = isnormal(x) ? x : x * power_of_two(LIFT_BITS);
  return times_sign(from_bits((bits_of(normal) & FRACTION_MASK) | bits_of(1)), x);
}

double shred_scale(double x, int n) {
  if (!is_ordinary(x)) return x + x;
  double significand = shred_significand(x);
  int exponent = shred_exponent(x) + (int)clamp(n, MOST_SCALE);
  if (exponent > EXPONENT_BIAS) return significand * power_of_two(EXPONENT_BIAS) * 2;
  if (exponent >= LEAST_EXPONENT) return significand * power_of_two(exponent);

  /* The first product is exact, so only the second is rounded. */
  int lifted = exponent + LIFT_BITS < LEAST_EXPONENT ? LEAST_EXPONENT : exponent + LIFT_BITS;
  return significand * power_of_two(lifted) * power_of_two(-LIFT_BITS);
}

double scalbn(double x, int n) { return is_ordinary(x) ? check_range(shred_scale(x, n)) : x + x; }
double ldexp(double x, int n) { return scalbn(x, n); }

double frexp(double x, int *exponent) {
  *exponent = is_ordinary(x) ? shred_exponent(x) + 1 : 0;
  return is_ordinary(x) ? shred_significand(x) / 2 : x + x;
}

static bool is_signaling(double x) { return __builtin_issignaling(x); }
static bool is_signalingf(float x) { return __builtin_issignaling(x); }

/* C lets fmin() and fmax() return either of two zeros. This is glibc's choice. */
#ifdef __x86_64__
#define EITHER(x, y) (y)
#elif defined(__arm__)
#define EITHER(x, y) (x)
#else
#error "This code has not been ported to this architecture"
#endif

/* A float cannot go through the double's function: widening changes its class, or quiets a NaN. */
#define FOR_TYPE(type, f)                                                                  \
  type fabs##f(type x) { return __builtin_fabs##f(x); }                                    \
  type copysign##f(type x, type y) { return __builtin_copysign##f(x, y); }                 \
                                                                                           \
  static type skip_nan##f(type x, type y) {                                                \
    return is_signaling##f(x) || is_signaling##f(y) ? x + y : isnan(y) ? x : y;            \
  }                                                                                        \
  type fmin##f(type x, type y) {                                                           \
    return x < y ? x : y < x ? y : x == y ? EITHER(x, y) : skip_nan##f(x, y);              \
  }                                                                                        \
  type fmax##f(type x, type y) {                                                           \
    return x > y ? x : y > x ? y : x == y ? EITHER(x, y) : skip_nan##f(x, y);              \
  }                                                                                        \
                                                                                           \
  int __fpclassify##f(type x) {                                                            \
    return __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x); \
  }                                                                                        \
  int __isnan##f(type x) { return __builtin_isnan(x); }                                    \
  int __isinf##f(type x) { return __builtin_isinf_sign(x); }                               \
  int __finite##f(type x) { return __builtin_isfinite(x); }                                \
  int __signbit##f(type x) { return __builtin_signbit(x); }                                \
  int __issignaling##f(type x) { return is_signaling##f(x); }                              \
  int __iseqsig##f(type x, type y) {                                                       \
    if (isunordered(x, y)) errno = EDOM;                                                   \
    return x == y;                                                                         \
  }                                                                                        \
  int(isnan##f)(type x) { return __isnan##f(x); }                                          \
  int(isinf##f)(type x) { return __isinf##f(x); }                                          \
  int finite##f(type x) { return __finite##f(x); }

FOR_TYPE(double, )
FOR_TYPE(float, f)
