/* SPDX-License-Identifier: MIT */
/* Exact decimal digits of an IEEE 754 double, by long arithmetic on integers. */
#include "format.h"

#define DIGITS (DECIMAL_POINT + DECIMAL_PLACES)
/* Ten times 2 to this power fits in 32 bits. */
#define STEP_BITS 28

static void shift_left(char *digits, int bits) {
  uint32_t carry = 0;
  for (int i = DECIMAL_POINT - 1; i >= 0; i--, carry /= 10) {
    carry += (uint32_t)digits[i] << bits;
    digits[i] = carry % 10;
  }
}

static void shift_right(char *digits, int first, int bits) {
  uint32_t rest = 0;
  for (int i = first; i < DIGITS; i++, rest &= (1u << bits) - 1) {
    rest = rest * 10 + digits[i];
    digits[i] = rest >> bits;
  }
}

static void round_before(char *digits, int cut) {
  bool breaks_tie = digits[cut - 1] % 2;
  for (int i = cut + 1; i < DIGITS; i++) breaks_tie |= digits[i] != 0;
  if (digits[cut] + breaks_tie <= 5) return;
  while (++digits[--cut] == 10) digits[cut] = 0;
}

void shred_decimal(char digits[DIGITS], uint64_t bits, size_t places) {
  int biased = bits >> 52 & 0x7ff;
  uint64_t mantissa = (bits & ((1ull << 52) - 1)) | (uint64_t)(biased != 0) << 52;
  int exponent = mantissa ? (biased ? biased : 1) - 1075 : 0;

  memset(digits, 0, DIGITS);
  int first = DECIMAL_POINT;
  for (; mantissa; mantissa /= 10) digits[--first] = mantissa % 10;
  for (int left = exponent; left > 0; left -= STEP_BITS)
    shift_left(digits, smaller(left, STEP_BITS));
  for (int left = -exponent; left > 0; left -= STEP_BITS)
    shift_right(digits, first, smaller(left, STEP_BITS));
  if (places < DECIMAL_PLACES) round_before(digits, DECIMAL_POINT + (int)places);
  for (int i = 0; i < DIGITS; i++) digits[i] += '0';
}
