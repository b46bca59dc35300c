// SPDX-License-Identifier: MIT
// again N [CASE] starts the monitor N times on behaviour.c's cases, with new layouts and keys.
#define main run_cases
#include "behaviour.c"
#undef main

int main(int argc, char **argv) {
  if (argc == 1 || !atoi(argv[1])) return run_cases(argc, argv);
  for (int i = atoi(argv[1]); i--;) {
    const pid_t child = fork();

    if (!child) EXPECT(!mvee_exec((char *[]){argv[0], argv[2], NULL}));
    EXPECT(status_of(child) == 0);
  }
}
