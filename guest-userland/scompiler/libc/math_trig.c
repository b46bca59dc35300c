/* SPDX-License-Identifier: MIT */
/* Sine, cosine and tangent. An angle is reduced to quarter turns, and a rest within pi / 4. */
#include "math_pair.h"

/*
 * 2 / pi in binary: a word for its whole part, then 1,216 bits of its fraction. It is the integer
 * quotient of 2^1217 by pi, which comes from the series in math_pair.h.
 */
static const uint64_t two_over_pi[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

/* Returns 64 bits of 2 / pi, of which the first has the weight 2^-place. */
SHIFTS_64_BITS static uint64_t bits_from(int place) {
  unsigned word = (place + 63) / 64, shift = (place + 63) % 64;
  return two_over_pi[word] << shift | two_over_pi[word + 1] >> 1 >> (63 - shift);
}

/* Returns the upper half of a 128-bit product. */
static uint64_t upper_product(uint64_t a, uint64_t b) {
  uint64_t a1 = a >> 32, a0 = (uint32_t)a, b1 = b >> 32, b0 = (uint32_t)b;
  uint64_t first = a1 * b0 + (a0 * b0 >> 32), second = a0 * b1 + (uint32_t)first;
  return a1 * b1 + (first >> 32) + (second >> 32);
}

/*
 * Payne and Hanek's reduction, for a finite x >= 0. Write x = m 2^e with a whole m. In x * 2 / pi,
 * the bits of 2 / pi before place e - 1 only add whole turns, so the product starts there. It has
 * 126 bits of fraction. No double is within 2^-62 of a quarter turn, so 64 of them are significant.
 */
static pair reduce(double x, unsigned *quarters) {
  *quarters = 0;
  if (x <= half_pi.hi / 2) return widen(x);

  uint64_t m = (bits_of(x) & FRACTION_MASK) + (1ull << FRACTION_BITS);
  int place = shred_exponent(x) - FRACTION_BITS - 1;
  uint64_t first = bits_from(place), second = bits_from(place + 64), third = bits_from(place + 128);
  uint64_t carried = upper_product(m, third), low = m * second + carried;
  uint64_t high = m * first + upper_product(m, second) + (low < carried);

  /* The top two bits count quarter turns. Rounding them leaves a fraction with a sign. */
  *quarters = (high + (1ull << 61)) >> 62;
  int64_t fraction = (int64_t)(high << 2) >> 2;
  pair rest = exact_sum((int32_t)(fraction >> 32) * 0x1p-30, (uint32_t)fraction * 0x1p-62);
  rest = add(rest, widen((uint32_t)(low >> 32) * 0x1p-94));
  rest = add(rest, widen((uint32_t)low * 0x1p-126));
  return multiply(rest, half_pi);
}

/*
 * Taylor's series of cos r if `first` is 1, and of sin r / r if it is 2. Each term is the one
 * before times -r^2 / (n (n + 1)). What is left out is below 2^-77, and doubles do for the inner
 * terms.
 */
static pair series(pair r, int first) {
  pair z = -multiply(r, r);
  double inner = 1;
  for (int n = first + 18; n > first + 2; n -= 2) inner = 1 + inner * z.hi / (n * (n + 1));
  pair sum = widen(inner);
  for (int n = first + 2; n >= first; n -= 2) {
    sum = add(widen(1), divide(multiply(sum, z), widen(n * (n + 1))));
  }
  return sum;
}

/* Returns sin(quarters * pi / 2 + rest). */
static pair sine(unsigned quarters, pair rest) {
  pair value = quarters & 1 ? series(rest, 1) : multiply(rest, series(rest, 2));
  return quarters & 2 ? -value : value;
}

static double not_finite(double x) { return isinf(x) ? domain_error() : x + x; }

double sin(double x) {
  if (!isfinite(x)) return not_finite(x);
  unsigned quarters;
  pair rest = reduce(magnitude(x), &quarters);
  return times_sign(sine(quarters, rest).hi, x);
}

double cos(double x) {
  if (!isfinite(x)) return not_finite(x);
  unsigned quarters;
  pair rest = reduce(magnitude(x), &quarters);
  return sine(quarters + 1, rest).hi;
}

double tan(double x) {
  if (!isfinite(x)) return not_finite(x);
  unsigned quarters;
  pair rest = reduce(magnitude(x), &quarters);
  return times_sign(divide(sine(quarters, rest), sine(quarters + 1, rest)).hi, x);
}
