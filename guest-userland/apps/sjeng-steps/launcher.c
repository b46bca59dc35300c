// SPDX-License-Identifier: MIT
// The chess engine Sjeng plays itself, with its heap in a pool. A step is one move.
//
// The engine has the main loop, and calls the three functions below in place of its input and
// output.
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/files.h"
#include "workload.h"

int sjeng_main(int argc, char **argv);
// Not 0 once a game is over.
extern int result;

static long steps = 50, steps_begun, moves;
static uint32_t sum;
static int real_output;

void sjeng_prints(const char *format, ...) {
  va_list arguments;

  if (strcmp(format, "move %s\n")) return;
  va_start(arguments, format);
  const char *move = va_arg(arguments, const char *);
  va_end(arguments);
  sum = sum * 31 + checksum(move, strlen(move));
  moves++;
}

int sjeng_is_interrupted(void) { return 0; }

// Its clock is so generous that only the depth ends a search.
static const char *next_of_setup(void) {
  static const char *const setup[] = {"xboard", "new",     "easy", "nopost",
                                      "sd 3",   "st 9999", "force"};
  static const char *const openings[] = {"e2e4", "d2d4", "c2c4", "g1f3", "b2b3", "g2g3", "f2f4"};
  static size_t done;
  static int games;

  if (result && done > sizeof setup / sizeof *setup) done = 1;
  if (done < sizeof setup / sizeof *setup) return setup[done++];
  if (done++ > sizeof setup / sizeof *setup) return NULL;
  return openings[random_stream(games++) % (sizeof openings / sizeof *openings)];
}

static const char *next_step(void) {
  exit_pool();
  REQUIRE(moves == steps_begun);
  if (!steps_begun) pinfold_region_begin("kernel");
  if (steps_begun++ == steps) {
    pinfold_region_end("kernel");
    dprintf(real_output, "checksum %08x\n", sum);
    exit(0);
  }
  enter_pool(0);
  return "go";
}

void sjeng_reads(char *line, int room, FILE *stream) {
  snprintf(line, room, "%s", next_of_setup() ?: next_step());
}

int main(int argc, char **argv) {
  parse_options(argv, (struct option_row[]){{"steps", &steps, 1, 1 << 30, "shreds to run"}, {0}});
  // The engine also draws boards.
  REQUIRE((real_output = dup(STDOUT_FILENO)) >= 0 && freopen("/dev/null", "w", stdout));
  enter_pool(0);
  return sjeng_main(1, argv);
}
