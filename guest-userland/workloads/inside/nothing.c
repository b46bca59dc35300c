// SPDX-License-Identifier: MIT
// A compartment that returns at once.
#include "nothing.h"

#include <salus_compartment.h>

static long echo(void *argument) { return (long)argument; }

static long end(void *unused) { return salus_destroy(0); }

SALUS_ENTRIES([NOTHING_ECHO] = echo, [NOTHING_END] = end);
