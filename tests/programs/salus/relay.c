// SPDX-License-Identifier: MIT
#include "relay.h"

#include <salus_compartment.h>

static long call(void *argument) {
  const struct relayed *what = argument;

  if (!what) return (long)RELAY_MOTTO;
  return salus_call(what->callee, what->entry, what->argument, &(struct salus_note){{0}});
}

static long end(void *unused) { return salus_destroy(0); }

SALUS_ENTRIES([RELAY_CALL] = call, [RELAY_END] = end);
