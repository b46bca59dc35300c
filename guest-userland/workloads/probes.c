// SPDX-License-Identifier: MIT
// Times one kind of operation after another, alike on a real machine and in a simulator.
//
// It prints a line for each probe: its name, and the nanoseconds of one operation in the quickest
// of --repeats runs. It needs no driver, so it runs on any Linux.

// Each part uses those above it.
#ifdef __arm__
#include "probes/arm.h"
#elif defined(__aarch64__)
#include "probes/arm64.h"
#elif defined(__x86_64__)
#include "probes/x86.h"
#else
#error "This code has not been ported to this architecture"
#endif
#include "probes/instructions.h"
#include "probes/kernel.h"
#include "probes/machine.h"
#include "probes/memory.h"
#include "probes/two_cores.h"

int main(int argc, char **argv) {
  parse_options(argv, (struct option_row[]){
                          {"turns", &turns, 16, 25000, "of 16 operations, in a run of a probe"},
                          {"reads", &reads, UNROLL, 1 << 30, "in a run of a probe of memory"},
                          {"largest", &largest, PAGE, 1 << 30, "buffer that is read at random"},
                          {"repeats", &repeats, 1, 10000, "runs of each probe"},
                          {0},
                      });
  puts("architecture " ARCHITECTURE);
  describe_processor();
  describe_machine();

  stay_on_this_core();
  measure_instructions();
  measure_own();
  measure_kernel();
  measure_two_cores();
  measure_memory();
  return 0;
}
