// SPDX-License-Identifier: MIT
// Debian's SpiderMonkey runs JavaScript in workers. Each is a thread with a runtime of its own, and
// the engine's helper threads compile and collect garbage for all of them.
#include "../common/command.h"
#include "../common/files.h"
#include "script.h"
#include "workload.h"

int main(int argc, char **argv) {
  long workers = 4, helpers = 8, rounds = 10;
  char words[3][40];

  parse_options(
      argv, (struct option_row[]){
                {"workers", &workers, 0, 64, "threads that run the script, or 0 for the main one"},
                {"helpers", &helpers, 2, 8, "the engine's own threads"},
                {"rounds", &rounds, 1, 1 << 20, "times that each runs the four tests"},
                {0}});
  write_file("workers.js", script, sizeof script - 1);
  snprintf(words[0], sizeof *words, "--thread-count=%ld", helpers);
  snprintf(words[1], sizeof *words, "%ld", workers);
  snprintf(words[2], sizeof *words, "%ld", rounds);

  pinfold_region_begin("scripts");
  run_command((char *[]){"js102", words[0], "workers.js", words[1], words[2], NULL}, NULL);
  pinfold_region_end("scripts");
  return 0;
}
