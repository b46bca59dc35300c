// SPDX-License-Identifier: MIT
// What the environment asks for. docs/mechanisms/views.md describes the variables.
#ifndef LIBSMV_SETTINGS_H
#define LIBSMV_SETTINGS_H

#include <stdbool.h>

enum { SHARE_MAIN = 1, SHARE_HEAPS = 2, SHARE_STACKS = 4, SHARE_MALLOC = 8 };

extern struct settings {
  // The process has a master.
  bool started;
  // This is a baseline: see unprotected.h.
  bool unprotected;
  // Only smvthread_create() gives a thread another view.
  bool views_only_on_request;
  // See refusals.h.
  bool debug;
  unsigned share;
  // How many more of the master's threads stay in its view.
  int masters;
} settings;

// Returns 0, or -1 for a word that it does not know.
int settings_read(struct settings *into);

#endif
