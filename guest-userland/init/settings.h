// SPDX-License-Identifier: MIT
#ifndef INIT_SETTINGS_H
#define INIT_SETTINGS_H

// All that differs between runs of the same files. Each list ends with NULL.
struct settings {
  const char *seed;
  // How long after a tick of the kernel's timer the program starts.
  long phase_ns;
  // Pairs of a module's file and its parameters.
  char **modules;
  char **arguments, **environment;
};

struct settings read_settings(void);

#endif
