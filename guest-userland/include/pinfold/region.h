/* SPDX-License-Identifier: MIT */
/*
 * Marks a region of a program for the machine to measure. On hardware and on an ordinary
 * emulator the marks do nothing. A name has 1 to 255 bytes, and adds up if it is used again.
 */
#ifndef PINFOLD_REGION_H
#define PINFOLD_REGION_H

#include <pinfold/marker.h>

static inline void pinfold_mark_named(unsigned long op, const char *name) {
  unsigned long length = __builtin_strlen(name);

  /* The machine reads the name, but cannot page it in. It spans two pages at most. */
  (void)*(const volatile char *)name;
  (void)*(const volatile char *)(name + length);
  pinfold_mark(op, name, length);
}

static inline void pinfold_region_begin(const char *name) {
  pinfold_mark_named(PINFOLD_MARK_BEGIN, name);
}

static inline void pinfold_region_end(const char *name) {
  pinfold_mark_named(PINFOLD_MARK_END, name);
}

#endif
