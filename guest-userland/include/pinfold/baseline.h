/* SPDX-License-Identifier: MIT */
/*
 * The baseline of views and of compartments. With isolation off, their libraries give a program
 * the same heaps, stacks and code, but ask the kernel for no view and protect nothing.
 * pinfold turns it off for --view-switch none.
 */
#ifndef PINFOLD_BASELINE_H
#define PINFOLD_BASELINE_H

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define PINFOLD_ISOLATION "PINFOLD_ISOLATION"

/* Call it before the first call of either library. Children inherit it. Returns as setenv(). */
static inline int pinfold_turn_isolation_off(void) { return setenv(PINFOLD_ISOLATION, "off", 1); }

/* Whoever starts a set-user-ID program has no say in this. */
static inline int pinfold_isolation_is_off(void) {
  const char *setting = getenv(PINFOLD_ISOLATION);

  return setting && !strcmp(setting, "off") && !getauxval(AT_SECURE);
}

#endif
