// SPDX-License-Identifier: MIT
// A compartment that counts its calls. At least one of its entry points is not at the start of a
// cache line.
#include <salus_compartment.h>

static long calls;

static long count(void *argument) { return ++calls; }
static long count_too(void *argument) { return ++calls; }

SALUS_ENTRIES(count, count_too);
