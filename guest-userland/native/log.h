// SPDX-License-Identifier: MIT
// The log of a native run's marks: a file that each of the run's processes maps.
// harness/pinfold/backends/native/log.py reads it.
#ifndef NATIVE_LOG_H
#define NATIVE_LOG_H

#include <stdint.h>

#define LOG_BYTES (256 << 20)

struct entry {
  // Of the time-stamp counter.
  uint64_t ticks;
  // A mark's operation is never 0. It is written last.
  uint32_t operation, length;
  // Padded to a multiple of 8 bytes.
  char text[];
};

struct log {
  // Of entries. It goes on growing when the log is full.
  uint64_t used_bytes;
  // The launcher writes these.
  uint64_t began, ended;
  double ticks_per_second, cycles_per_tick;
  int64_t wait_status;
  char entries[];
};

// Once all earlier instructions have completed, and before a later one starts.
static inline uint64_t read_ticks(void) {
  uint32_t low, high;

  __asm__ volatile("lfence\n\trdtsc\n\tlfence" : "=a"(low), "=d"(high) : : "memory");
  return (uint64_t)high << 32 | low;
}

#endif
