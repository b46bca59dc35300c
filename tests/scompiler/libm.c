/* SPDX-License-Identifier: MIT */
/*
 * Holds the in-shred libm to glibc. Each function gets special and seeded arguments, outside a
 * shred and then inside one. The argument multiplies the number of seeded ones.
 *
 * With -fno-builtin every function is called by name. With -fno-math-errno, Clang turns many of the
 * calls into operations of its own, and the S-compiler has to turn them back.
 */
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <shred.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SEEDED 200

typedef double two_doubles __attribute__((vector_size(16)));

/* C leaves a conversion open unless the result fits. */
#define IF_BELOW(limit, value) (fabs(x) < (limit) ? (value) : 0)
/* Operations of the compiler may return either zero. */
#ifdef __NO_MATH_ERRNO__
#define EITHER_ZERO(value) (x == y ? 0 : (value))
#else
#define EITHER_ZERO(value) (value)
#endif

/*
 * A row has a name, a number of arguments, a tolerance in ulp, and what to compute from x, y and
 * the integer n. `f` is the suffix for floats. An integer result goes to `extra`. A tolerance above
 * 1 is for glibc's own error.
 */
#define UNARY(ROW, f, name, ulp) ROW(name##f, 1, ulp, name##f(x))
#define BINARY(ROW, f, name, ulp) ROW(name##f, 2, ulp, name##f(x, y))
#define ROWS(ROW, f)                                                                       \
  UNARY(ROW, f, fabs, 0)                                                                   \
  UNARY(ROW, f, floor, 0)                                                                  \
  UNARY(ROW, f, ceil, 0)                                                                   \
  UNARY(ROW, f, trunc, 0)                                                                  \
  UNARY(ROW, f, round, 0)                                                                  \
  UNARY(ROW, f, rint, 0)                                                                   \
  UNARY(ROW, f, nearbyint, 0)                                                              \
  UNARY(ROW, f, sqrt, 0)                                                                   \
  BINARY(ROW, f, copysign, 0)                                                              \
  BINARY(ROW, f, fdim, 0)                                                                  \
  BINARY(ROW, f, fmod, 0)                                                                  \
  BINARY(ROW, f, remainder, 0)                                                             \
  ROW(fmin##f, 2, 0, EITHER_ZERO(fmin##f(x, y)))                                           \
  ROW(fmax##f, 2, 0, EITHER_ZERO(fmax##f(x, y)))                                           \
  ROW(lrint##f, 1, 0, extra = IF_BELOW((double)LONG_MAX, lrint##f(x)))                     \
  ROW(lround##f, 1, 0, extra = IF_BELOW((double)LONG_MAX, lround##f(x)))                   \
  ROW(llrint##f, 1, 0, extra = IF_BELOW(0x1p63, llrint##f(x)))                             \
  ROW(llround##f, 1, 0, extra = IF_BELOW(0x1p63, llround##f(x)))                           \
  ROW(modf##f, 1, 0, modf##f(x, &y))                                                       \
  ROW(modf_whole##f, 1, 0, (modf##f(x, &y), y))                                            \
  ROW(frexp##f, 1, 0, (y = frexp##f(x, &exponent), extra = exponent, y))                   \
  ROW(builtin_frexp##f, 1, 0, (y = __builtin_frexp##f(x, &exponent), extra = exponent, y)) \
  ROW(ldexp##f, 2, 0, ldexp##f(x, (int)n % 2200))                                          \
  ROW(scalbn##f, 2, 0, scalbn##f(x, n & 1 ? (int)n % 300 : (int)n))                        \
  ROW(class##f, 1, 0, __fpclassify##f(x) + 8 * __isinf##f(x) + 32 * !__signbit##f(x))      \
  ROW(finite##f, 1, 0, !__finite##f(x) + 2 * !__isnan##f(x) + 4 * !issignaling(x))         \
  ROW(iseqsig##f, 2, 0, iseqsig(x, y))                                                     \
  ROW(to_signed##f, 1, 0, extra = IF_BELOW(0x1p63, (int64_t)x))                            \
  ROW(to_unsigned##f, 1, 0, extra = IF_BELOW(0x1p64, (uint64_t)fabs##f(x)))                \
  ROW(from_signed##f, 2, 0, n)                                                             \
  ROW(from_unsigned##f, 2, 0, (uint64_t)n)                                                 \
  ROW(vector##f, 2, 0, __builtin_elementwise_floor((two_doubles){x, y})[n & 1])            \
  UNARY(ROW, f, cbrt, 4)                                                                   \
  BINARY(ROW, f, hypot, 1)                                                                 \
  BINARY(ROW, f, pow, 1)                                                                   \
  UNARY(ROW, f, exp, 1)                                                                    \
  UNARY(ROW, f, exp2, 1)                                                                   \
  UNARY(ROW, f, expm1, 1)                                                                  \
  UNARY(ROW, f, log, 1)                                                                    \
  UNARY(ROW, f, log2, 1)                                                                   \
  UNARY(ROW, f, log10, 2)                                                                  \
  UNARY(ROW, f, log1p, 1)                                                                  \
  UNARY(ROW, f, sin, 1)                                                                    \
  UNARY(ROW, f, cos, 1)                                                                    \
  UNARY(ROW, f, tan, 1)                                                                    \
  UNARY(ROW, f, asin, 1)                                                                   \
  UNARY(ROW, f, acos, 1)                                                                   \
  UNARY(ROW, f, atan, 1)                                                                   \
  BINARY(ROW, f, atan2, 1)                                                                 \
  UNARY(ROW, f, sinh, 2)                                                                   \
  UNARY(ROW, f, cosh, 2)                                                                   \
  UNARY(ROW, f, tanh, 2)

#define NUMBER(name, ...) ROW_##name,
enum row { ROWS(NUMBER, ) ROWS(NUMBER, f) ROW_COUNT };

#define DESCRIPTION(name, arguments, ulp, value) {#name, arguments, ulp},
static const struct {
  const char *name;
  unsigned arguments, ulp;
} rows[] = {ROWS(DESCRIPTION, ) ROWS(DESCRIPTION, f)};

static const double specials[] = {
    0, 0.5, 1, 2, 2.5, 3, DBL_TRUE_MIN, FLT_TRUE_MIN, FLT_MAX, DBL_MAX, INFINITY, NAN};
/* Each lies just beside a tie, or a limit of some conversion. */
static const int64_t special_integers[] = {0,
                                           -1,
                                           INT32_MIN,
                                           UINT32_MAX,
                                           INT64_MIN,
                                           INT64_MAX,
                                           (1ll << 53) + 1,
                                           (1ll << 60) + (1ll << 36) + 1,
                                           -(1ll << 60) - (1ll << 36) - 1};

struct trial {
  double x, y;
  int64_t n;
};

struct result {
  double value;
  int64_t extra;
  int error;
};

static struct trial trials[4 * COUNT(specials) * COUNT(specials) + SEEDED];
static struct result outside[COUNT(trials)], inside[COUNT(trials)];
static uint64_t random_state;

static bool is_float(enum row row) { return row >= ROW_COUNT / 2; }

#define CASE(name, arguments, ulp, expression) \
  case ROW_##name: value = (expression); break;
#define COMPUTE(type, f)                                                               \
  static void compute##f(enum row row, const struct trial *trial, struct result *to) { \
    type x = trial->x, y = trial->y, value = 0;                                        \
    int64_t n = trial->n, extra = 0;                                                   \
    int exponent = 0;                                                                  \
    errno = 0;                                                                         \
    switch (row) {                                                                     \
      ROWS(CASE, f)                                                                    \
      default: break;                                                                  \
    }                                                                                  \
    to->value = value, to->extra = extra, to->error = errno;                           \
  }
COMPUTE(double, )
COMPUTE(float, f)

static void compute_all(enum row row, size_t count, struct result *results) {
  for (size_t i = 0; i < count; i++) {
    if (is_float(row))
      computef(row, &trials[i], &results[i]);
    else
      compute(row, &trials[i], &results[i]);
  }
}

/* Knuth's 64-bit linear congruential generator, with its weak low bits mixed with the high ones. */
static uint64_t random_bits(void) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return random_state ^ random_state >> 32;
}

static int below(int limit) { return random_bits() % limit; }

static double random_number(enum row row) {
  double fraction = (int64_t)random_bits() * 0x1p-63;
  switch (below(8)) {
    case 0: return ldexp(fraction, is_float(row) ? below(278) - 149 : below(2098) - 1074);
    case 1: return ldexp(fraction, below(130) - 65);
    case 2: return (below(81) - 40) / 2.0;
    case 3: return 1 + ldexp(fraction, -below(54));
    case 4: return below(1000) * M_PI_2;
    case 5: return fraction * (is_float(row) ? 160 : 1100);
    default: return fraction * (1 + below(8));
  }
}

static double special(size_t index) {
  return index % 2 ? -specials[index / 2] : specials[index / 2];
}

static size_t choose_trials(enum row row, bool with_specials) {
  size_t count = 0, each = with_specials ? 2 * COUNT(specials) : 0;
  for (; count < (rows[row].arguments == 2 ? each * each : each); count++) {
    int64_t n = special_integers[count % COUNT(special_integers)];
    trials[count] = (struct trial){special(count % each), special(count / each), n};
  }
  for (int i = 0; i < SEEDED; i++, count++) {
    trials[count].x = random_number(row);
    trials[count].y = random_number(row);
    trials[count].n = (int64_t)random_bits();
    trials[count].n >>= below(64);
  }
  return count;
}

/* Neighbouring numbers of one sign have neighbouring bits. */
static uint64_t bits_of(enum row row, double value) {
  float narrow = value;
  uint64_t bits = 0;
  is_float(row) ? memcpy(&bits, &narrow, sizeof narrow) : memcpy(&bits, &value, sizeof value);
  return bits;
}

static bool agree(enum row row, struct result want, struct result got) {
#ifndef __NO_MATH_ERRNO__
  /* glibc's expf() and the like also report some results that round up to the least number. */
  bool is_least = rows[row].ulp && is_float(row) && fabs(want.value) == FLT_TRUE_MIN;
  if (want.error != got.error && !is_least) return false;
#endif
  if (want.extra != got.extra) return false;
  if (isnan(want.value) || isnan(got.value)) return isnan(want.value) && isnan(got.value);
  uint64_t a = bits_of(row, want.value), b = bits_of(row, got.value);
  return (a > b ? a - b : b - a) <= rows[row].ulp;
}

int main(int argc, char **argv) {
  unsigned rounds = argc > 1 ? atoi(argv[1]) : 1;
  size_t compared = 0, wrong = 0;
  for (unsigned round = 0; round < rounds; round++) {
    for (enum row row = 0; row < ROW_COUNT; row++) {
      size_t count = choose_trials(row, round == 0);
      compute_all(row, count, outside);
      if (shred_enter(1)) return 2;
      compute_all(row, count, inside);
      shred_exit();

      for (size_t i = 0; i < count; i++, compared++) {
        struct result want = outside[i], got = inside[i];
        if (agree(row, want, got) || wrong++ >= 20) continue;
        fprintf(
            stderr,
            "%s, x %a, y %a, n %lld: glibc gives %a, %lld, errno %d; a shred %a, %lld, errno %d\n",
            rows[row].name, trials[i].x, trials[i].y, (long long)trials[i].n, want.value,
            (long long)want.extra, want.error, got.value, (long long)got.extra, got.error);
      }
    }
  }
  if (wrong) return 1;
  printf("%zu results agree\n", compared);
  return 0;
}
