// SPDX-License-Identifier: MIT
// What the probes in this folder share. Each follows the method of a published benchmark, takes
// one measurement, and prints it as its only output. docs/results/hardware.md describes them.
#ifndef BOARDS_PROBE_H
#define BOARDS_PROBE_H

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

// The low 32 bits of an operand in assembly.
#ifdef __aarch64__
#define WORD(operand) "%w" #operand
#else
#define WORD(operand) "%" #operand
#endif

static inline double nanoseconds(void) {
  struct timespec time;

  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

// Returns zeroed memory with a frame of its own behind every page.
static inline void *resident_memory(size_t bytes) {
  void *memory =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

  if (memory == MAP_FAILED) err(1, "mapping %zu bytes", bytes);
  return memory;
}

// Reads a size such as 64K or 4M.
static inline size_t size_from(const char *text) {
  char *suffix;
  size_t count = strtoul(text, &suffix, 10);

  return count << (*suffix == 'M' ? 20 : *suffix == 'K' ? 10 : 0);
}

// One of the things that a probe can measure.
struct choice {
  const char *name;
  void (*run)(long turns);
};

// Returns the function that `name` stands for in a table that ends with {0}, or exits.
static inline void (*chosen(const char *name, const struct choice *table))(long) {
  for (const struct choice *row = table; name && row->name; row++) {
    if (!strcmp(row->name, name)) return row->run;
  }
  fputs("The first argument must be one of:", stderr);
  for (; table->name; table++) fprintf(stderr, " %s", table->name);
  fputs("\n", stderr);
  exit(2);
}

// Returns the nanoseconds of one turn, after as many turns to warm the caches and predictors.
static inline double time_of_turn(void (*run)(long turns), long turns) {
  run(turns);
  double start = nanoseconds();
  run(turns);
  return (nanoseconds() - start) / turns;
}

static inline int report(double value) { return printf("%.4f\n", value) < 0; }

#endif
