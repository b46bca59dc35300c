// SPDX-License-Identifier: MIT
// What the monitor adds to the environment of each program that is executed.
#ifndef MVEE_ENVIRONMENT_H
#define MVEE_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

// Strings of the form NAME=value, each after the last one's NUL, as <envz.h> has them.
struct settings {
  char *text;
  size_t bytes;
};

// Each of these takes the place of any that the program has under its name. Free their text.
struct settings settings_to_add(struct settings programs, bool has_loader);

#endif
