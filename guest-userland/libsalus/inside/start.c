/* SPDX-License-Identifier: MIT */
/* What runs between an entry point's stub and its function. */
#include <link.h>
#include <salus_compartment.h>
#include <stdint.h>
#include <string.h>

#include "../request.h"
#include "relocation.h"

/* Hidden, and so reached from the program counter before anything is relocated. */
#pragma GCC visibility push(hidden)
extern const struct salus_image salus_image;
extern const relocation salus_relocations[], salus_first_values[];
extern char salus_data[], salus_data_end[];
extern salus_function *const salus_functions[];
#pragma GCC visibility pop

/* The kernel starts the private section as zeros, so its creator has no say in this. */
static enum { FRESH, STARTING, READY } _Atomic state;

__attribute__((weak)) void salus_setup(void) {}

static void relocate(void) {
  const uintptr_t base = (uintptr_t)&salus_image;

  memcpy(salus_data, salus_first_values, salus_data_end - salus_data);
  for (const relocation *each = salus_relocations; each < salus_first_values; each++) {
    uintptr_t *place = (uintptr_t *)(base + each->r_offset);

    if (each->r_info == RELATIVE) {
      *place = base + ADDEND(each, place);
    } else if (each->r_info) {
      __builtin_trap();
    }
  }
}

static __attribute__((noinline)) void start(void) {
  __typeof__(+state) fresh = FRESH;

  if (atomic_compare_exchange_strong(&state, &fresh, STARTING)) {
    relocate();
    salus_setup();
    state = READY;
  }
  /* It may have no system call to wait with. */
  while (state != READY) continue;
}

/* A compartment makes these to itself, once it has started. In a baseline all calls are plain. */
static long called_plainly(void *argument, unsigned entry) {
  if (atomic_load_explicit(&state, memory_order_relaxed) == FRESH) {
    salus_stand_in = argument;
    start();
    return 0;
  }
  salus_server *const stand_in = atomic_load_explicit(&salus_stand_in, memory_order_relaxed);

  if (stand_in) return stand_in(SALUS_ENTER, (long)salus_functions[entry], (long)argument, 0, 0);
  return salus_functions[entry](argument);
}

long salus_dispatch(void *argument, const void *caller, unsigned entry) {
  /* A call through the kernel has no return address. */
  if (__builtin_return_address(0)) return called_plainly(argument, entry);
  if (atomic_load_explicit(&state, memory_order_acquire) != READY) start();
  salus_return(caller, salus_functions[entry](argument));
  __builtin_trap();
}

bool salus_is_foreign(const void *memory, size_t bytes) {
  const uintptr_t first = (uintptr_t)memory, own = (uintptr_t)&salus_image;

  return first < own ? bytes <= own - first
                     : first - own >= salus_span(&salus_image.shape) && bytes <= -first;
}

/* ARM's libgcc calls this for a division by zero. */
int raise(int number) { __builtin_trap(); }
