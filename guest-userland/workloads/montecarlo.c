// SPDX-License-Identifier: MIT
// Prices options on swaps by simulation, with many small allocations. The region is "parallel".
//
// In the manner of PARSEC's swaptions: a Heath-Jarrow-Morton model of forward rates, with one
// factor for the curve's level and one for its slope. No thread touches another's memory.
#include <math.h>
#include <stdlib.h>

#include "workload.h"

// The curve has a rate for each year, and time passes in steps of a year.
#define YEARS 12
#define LEVEL_VOLATILITY 0.008
#define SLOPE_VOLATILITY 0.006
#define SLOPE_DECAY 0.3

static long threads, swaptions = 128, trials = 250;

static const struct option_row options[] = {
    {"threads", &threads, 0, 256, "threads, or 0 for two on each core"},
    PIN_OPTION,
    {"swaptions", &swaptions, 1, 1 << 15, "options to price"},
    {"trials", &trials, 100, 1 << 30, "paths to simulate for each"},
    {0},
};

// The right to pay `strike` each year for the floating rate, from `expiry` to the curve's end.
static struct swaption {
  int expiry;
  double strike, price;
} *book;

static double todays_curve[YEARS];
// By the number of years between the end of a step and the start of a rate.
static double slope_volatility[YEARS], drift[YEARS];

// The drift is the one under which every discounted bond is a martingale in discrete time.
static void prepare_model(void) {
  double level_sum = 0, slope_sum = 0, previous = 0;

  for (int year = 0; year < YEARS; year++) {
    todays_curve[year] = 0.03 + 0.001 * year;
    level_sum += LEVEL_VOLATILITY;
    slope_sum += slope_volatility[year] = SLOPE_VOLATILITY * exp(-SLOPE_DECAY * year);

    double variance = level_sum * level_sum + slope_sum * slope_sum;
    drift[year] = (variance - previous) / 2;
    previous = variance;
  }
}

static void *allocate(size_t bytes) {
  void *block = malloc(bytes);

  REQUIRE(block);
  return block;
}

// Marsaglia's polar method.
static void draw_normals(uint32_t *random, double *first, double *second) {
  double x, y, square;

  do {
    x = (int32_t)random_next(random) * 0x1p-31;
    y = (int32_t)random_next(random) * 0x1p-31;
    square = x * x + y * y;
  } while (square >= 1);

  double scale = sqrt(-2 * log(square) / square);
  *first = x * scale;
  *second = y * scale;
}

// A year later, the curve has lost its first rate and has `years` left.
static double *next_curve(const double *curve, int years, uint32_t *random) {
  double *next = allocate(years * sizeof *next), level, slope;

  draw_normals(random, &level, &slope);
  for (int i = 0; i < years; i++) {
    next[i] = curve[i + 1] + drift[i] + LEVEL_VOLATILITY * level + slope_volatility[i] * slope;
  }
  return next;
}

// The swap's value when it starts, given the rates from then on.
static double swap_value(const struct swaption *option, const double *curve) {
  double yield = 0, bond = 1, annuity = 0;

  for (int i = 0; i < YEARS - option->expiry; i++) annuity += bond = exp(-(yield += curve[i]));
  return 1 - bond - option->strike * annuity;
}

// The swap's value on one random path, discounted to today.
static double run_trial(const struct swaption *option, uint32_t *random) {
  double **path = allocate((option->expiry + 1) * sizeof *path), yield = 0;

  path[0] = todays_curve;
  for (int year = 1; year <= option->expiry; year++) {
    yield += path[year - 1][0];
    path[year] = next_curve(path[year - 1], YEARS - year, random);
  }

  double value = exp(-yield) * swap_value(option, path[option->expiry]);
  for (int year = 1; year <= option->expiry; year++) free(path[year]);
  free(path);
  return value;
}

static void price(struct swaption *option, uint32_t random) {
  double payoffs = 0, values = 0, squares = 0, yield = 0;

  for (long i = 0; i < trials; i++) {
    double value = run_trial(option, &random);

    payoffs += value > 0 ? value : 0;
    values += value;
    squares += value * value;
  }
  option->price = payoffs / trials;

  // The swap itself has an exact price, which the same paths must find within their own error.
  for (int year = 0; year < option->expiry; year++) yield += todays_curve[year];
  double exact = exp(-yield) * swap_value(option, todays_curve + option->expiry);
  double mean = values / trials, standard_error = sqrt((squares / trials - mean * mean) / trials);
  REQUIRE(fabs(mean - exact) < 8 * standard_error);
}

// Dealt out in advance, the time would depend most on which threads happen to share a core.
static void price_share(int thread) {
  static _Atomic long next;

  for (long i; (i = next++) < swaptions;) price(&book[i], random_stream(1 + i));
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  if (!threads) threads = 2 * core_count();
  uint32_t random = random_stream(0), checksum = 0;

  prepare_model();
  book = allocate(swaptions * sizeof *book);
  for (long i = 0; i < swaptions; i++) {
    book[i].expiry = YEARS / 2 + random_below(&random, YEARS / 3);
    book[i].strike = 0.03 + 0.0001 * random_below(&random, 200);
  }

  fork_join("parallel", threads, price_share);

  // Rounded, since the last bits of exp() and log() differ between machines.
  for (long i = 0; i < swaptions; i++) checksum = checksum * 31 + lround(book[i].price * 1e6);
  printf("checksum %08x\n", checksum);
  return 0;
}
