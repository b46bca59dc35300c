/* SPDX-License-Identifier: MIT */
/*
 * What the files of libm share: the fields of a double, error results, and double-double
 * arithmetic.
 *
 * A pair is the sum of two doubles, and holds about 104 bits. `hi` is that sum, rounded. A function
 * works in pairs and returns `hi`, so its error is little more than that of one rounding.
 *
 * The checks take a result that has its argument's bits for a copy. So a function such as sin()
 * gets every result by arithmetic, even where it could return its argument.
 */
#ifndef PINFOLD_MATH_PAIR_H
#define PINFOLD_MATH_PAIR_H

#include "libc.h"

#include <math.h>

/* The exact sums and products below depend on each operation being rounded. */
#pragma STDC FP_CONTRACT OFF

/* Vectors are plain values. A structure or union would be memory, and each copy of it checked. */
typedef double pair __attribute__((ext_vector_type(2)));
typedef double one_double __attribute__((vector_size(8)));

#define PAIR(hi, lo) ((pair){lo, hi})
#define FRACTION_BITS 52
#define FRACTION_MASK ((1ull << FRACTION_BITS) - 1)
#define EXPONENT_BIAS 1023
/* Inlined into code that is built with -Oz for ARM, a shift by a variable would call libgcc. */
#define SHIFTS_64_BITS __attribute__((noinline))

/*
 * Each constant's `hi` is the nearest double, and `lo` is the nearest to what is left. They come
 * from these series, summed in integers to 1,400 bits: pi / 4 = 4 atan(1/5) - atan(1/239), ln 2 = 2
 * atanh(1/3), and ln 10 = 3 ln 2 + 2 atanh(1/9).
 */
static const pair half_pi = PAIR(0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54);
static const pair ln_2 = PAIR(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56);
static const pair ln_10 = PAIR(0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53);

static inline uint64_t bits_of(double x) { return (uint64_t)(one_double){x}; }
static inline double from_bits(uint64_t bits) { return ((one_double)bits)[0]; }

static inline double magnitude(double x) { return __builtin_fabs(x); }
/* Negates `result` if the sign of x is set. */
static inline double times_sign(double result, double x) {
  return result * __builtin_copysign(1, x);
}
static inline double clamp(double x, double limit) {
  return x > limit ? limit : x < -limit ? -limit : x;
}

static inline double domain_error(void) {
  errno = EDOM;
  return NAN;
}

/* For a result whose true value is neither zero nor infinite. */
static inline double check_range(double result) {
  if (result == 0 || isinf(result)) errno = ERANGE;
  return result;
}

/* A finite x that is not zero is significand * 2^exponent, with 1 <= |significand| < 2. */
int shred_exponent(double x);
double shred_significand(double x);
/* Returns x * 2^n, rounded once. It leaves errno alone. */
double shred_scale(double x, int n);

static inline pair widen(double x) { return PAIR(x, 0); }

/* Knuth's two-sum: the rounding error of a sum is itself a double. */
static inline pair exact_sum(double a, double b) {
  double sum = a + b, from_b = sum - a;
  return PAIR(sum, (a - (sum - from_b)) + (b - from_b));
}

/* Veltkamp's split: the upper 26 bits of x, for |x| < 2^996. */
static inline double upper_half(double x) {
  double spread = x * (0x1p27 + 1);
  return spread - (spread - x);
}

/* Dekker's product: the products of halves are exact, unless they underflow. */
static inline pair exact_product(double a, double b) {
  double a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1, product = a * b;
  return PAIR(product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2);
}

static inline pair add(pair a, pair b) {
  pair sum = exact_sum(a.hi, b.hi);
  return exact_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

static inline pair multiply(pair a, pair b) {
  pair product = exact_product(a.hi, b.hi);
  return exact_sum(product.hi, product.lo + (a.hi * b.lo + a.lo * b.hi));
}

static inline pair divide(pair a, pair b) {
  double quotient = a.hi / b.hi;
  pair rest = add(a, -multiply(b, widen(quotient)));
  return exact_sum(quotient, rest.hi / b.hi);
}

/* The CPU's root, and one step of Newton's method. */
static inline pair square_root(pair x) {
  if (x.hi == 0) return widen(0);
  double root = __builtin_elementwise_sqrt(x.hi);
  pair rest = add(x, -exact_product(root, root));
  return exact_sum(root, rest.hi / (2 * root));
}

/* Returns 1 + z/3 + z^2/5 + ..., for |z| < 0.04. Times s, it is atanh s or atan s if z = ±s^2. */
pair shred_odd_series(pair z);
/* Returns ln x to about 74 bits, for a finite x > 0. */
pair shred_log(pair x);
/* Returns e^x * 2^n for a finite x, and sets errno if that is out of range. */
double shred_exp(pair x, int n);

#endif
