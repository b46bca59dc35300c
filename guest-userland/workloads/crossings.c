// SPDX-License-Identifier: MIT
// A call of a compartment, beside a function call and a system call (the Salus paper's Table 2).
//
// Every region is a loop of --iterations operations, with warm caches.
#include <salus.h>
#include <sys/syscall.h>

#include "inside/nothing.h"
#include "workload.h"

#define WARM_UP 10

#define MEASURE(name, condition)                              \
  do {                                                        \
    for (long i = 0; i < WARM_UP; i++) REQUIRE(condition);    \
    pinfold_region_begin(name);                               \
    for (long i = 0; i < iterations; i++) REQUIRE(condition); \
    pinfold_region_end(name);                                 \
  } while (0)

SALUS_IMAGE(nothing, "inside/nothing.c");

__attribute__((noipa)) static long echo(void *argument) { return (long)argument; }

static long get_pid(void) { return salus_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0); }

int main(int argc, char **argv) {
  long iterations = 200;
  struct salus_layout callee, brief;

  parse_options(argv, (struct option_row[]){
                          {"iterations", &iterations, 1, 1 << 30, "operations in each region"},
                          {0},
                      });
  const long pid = get_pid();
  pin_to_core(0);

  // Before the first compartment, from when the kernel checks each system call against a mask.
  MEASURE("function", echo((void *)i) == i);
  MEASURE("system_call", get_pid() == pid);

  REQUIRE(salus_load(&nothing, &callee) > 0);
  MEASURE("checked_system_call", get_pid() == pid);
  MEASURE("compartment", salus_call(&callee, NOTHING_ECHO, (void *)i, NULL) == i);
  MEASURE("compartment_by_fault", salus_entry(&callee, NOTHING_ECHO)((void *)i) == i);
  MEASURE("create_and_destroy",
          salus_load(&nothing, &brief) > 0 && salus_call(&brief, NOTHING_END, NULL, NULL) == 0);
  return 0;
}
