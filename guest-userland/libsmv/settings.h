// SPDX-License-Identifier: MIT
// What the environment asks for. docs/views.md describes SMV_SHARE and SMV_MASTERS.
#ifndef LIBSMV_SETTINGS_H
#define LIBSMV_SETTINGS_H

#include <stdbool.h>

enum { SHARE_MAIN = 1, SHARE_HEAPS = 2, SHARE_STACKS = 4, SHARE_MALLOC = 8 };

extern struct settings {
  bool started;  // smv_main_init() has succeeded
  unsigned share;
  // How many more of the master's threads stay in its view.
  int masters;
} settings;

// Returns 0, or -1 for a word that it does not know.
int settings_read(struct settings *into);
// Tells the testbed what is private, if this runs under one.
void settings_report(void);

#endif
