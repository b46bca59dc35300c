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

/* gem5 reads only text, so each half of each byte of the value becomes a letter from @ to O. */
static inline void pinfold_mark_number(unsigned long op, const char *name, double value) {
  const unsigned long length = __builtin_strlen(name);
  char text[PINFOLD_VALUE_BYTES + PINFOLD_NAME_MAX + 1];
  __UINT64_TYPE__ bits, halves[2];

  if (length > PINFOLD_NAME_MAX) {
    pinfold_mark(op, "", 0);
    return;
  }
  __builtin_memcpy(&bits, &value, sizeof bits);
  halves[0] = (bits & 0x0f0f0f0f0f0f0f0fULL) | 0x4040404040404040ULL;
  halves[1] = (bits >> 4 & 0x0f0f0f0f0f0f0f0fULL) | 0x4040404040404040ULL;
  __builtin_memcpy(text, halves, sizeof halves);
  __builtin_memcpy(text + PINFOLD_VALUE_BYTES, name, length + 1);
  pinfold_mark(op, text, PINFOLD_VALUE_BYTES + length);
}

/* Gives the regions that are open a number. A later one of the same name takes its place. */
static inline void pinfold_metric(const char *name, double value) {
  pinfold_mark_number(PINFOLD_MARK_METRIC, name, value);
}

/* Adds one sample to a distribution in those regions, of which results give the percentiles. */
static inline void pinfold_sample(const char *name, double value) {
  pinfold_mark_number(PINFOLD_MARK_SAMPLE, name, value);
}

#endif
