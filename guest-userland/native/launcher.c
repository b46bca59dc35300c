// SPDX-License-Identifier: MIT
// Runs a program on the host, as init does in a guest, and measures the host's clock.
//
//   launcher FOLDER CORES [NAME=VALUE...] ./PROGRAM [ARGUMENT...]
//
// The program gets the first CORES cores, and those variables alone. FOLDER gets the files `log`,
// `stdout` and `stderr`.
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "log.h"

#define CHAIN_TURNS 1000
#define ADDITIONS_A_TURN 100
#define CHAINS 200

static double seconds(void) {
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

// The time-stamp counter has a fixed rate, and a core has not. An addition that needs the last
// one's result takes one cycle. An interrupt can only add time, so the quickest chain counts.
static double cycles_per_tick(void) {
  uint64_t least = UINT64_MAX, value = 1;

  for (int chain = 0; chain < CHAINS; chain++) {
    const uint64_t start = read_ticks();

    for (int turn = 0; turn < CHAIN_TURNS; turn++) {
      __asm__ volatile(".rept %c1\n\tadd %0, %0\n\t.endr" : "+r"(value) : "i"(ADDITIONS_A_TURN));
    }
    const uint64_t ticks = read_ticks() - start;
    if (ticks < least) least = ticks;
  }
  return (double)CHAIN_TURNS * ADDITIONS_A_TURN / least;
}

static int create(int folder, const char *name) {
  const int file = openat(folder, name, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

  if (file < 0) err(1, "%s", name);
  return file;
}

static void keep_to_cores(int count) {
  cpu_set_t allowed, chosen;

  CPU_ZERO(&chosen);
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int core = 0; core < CPU_SETSIZE && CPU_COUNT(&chosen) < count; core++) {
    if (CPU_ISSET(core, &allowed)) CPU_SET(core, &chosen);
  }
  if (sched_setaffinity(0, sizeof chosen, &chosen)) err(1, "sched_setaffinity");
}

static _Noreturn void start(char **words, int out, int errors, struct log *log) {
  clearenv();
  for (; strncmp(*words, "./", 2); words++) putenv(*words);
  const int said = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);

  // Without that file, it keeps the empty input that it has.
  dup2(open("pinfold/stdin", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  log->began = read_ticks();
  execv(*words, words);
  dup2(said, STDERR_FILENO);
  err(127, "the program cannot be started");
}

int main(int argc, char **argv) {
  if (argc < 4) errx(2, "usage: launcher FOLDER CORES [NAME=VALUE...] ./PROGRAM [ARGUMENT...]");

  const int folder = open(argv[1], O_DIRECTORY | O_CLOEXEC), file = create(folder, "log");
  const int out = create(folder, "stdout"), errors = create(folder, "stderr");
  struct log *log = mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  int status;

  if (ftruncate(file, LOG_BYTES) || log == MAP_FAILED) err(1, "log");
  keep_to_cores(atoi(argv[2]));
  const double first_second = seconds();
  const uint64_t first_tick = read_ticks();
  const double before = cycles_per_tick();

  const pid_t child = fork();
  if (!child) start(argv + 3, out, errors, log);
  if (child < 0 || waitpid(child, &status, 0) != child) err(1, "fork");
  log->ended = read_ticks();
  log->wait_status = status;
  log->cycles_per_tick = (before + cycles_per_tick()) / 2;
  log->ticks_per_second = (read_ticks() - first_tick) / (seconds() - first_second);
  return 0;
}
