// SPDX-License-Identifier: MIT
#ifndef LIBSMV_FUNCTION_NAMES_H
#define LIBSMV_FUNCTION_NAMES_H

#include <stdint.h>

// What is not known is "?".
struct function_name {
  const char *function, *file;
  // In that file, as addr2line takes it.
  uintptr_t address;
};

// For a process that is about to end: each call leaves a file mapped.
struct function_name function_name_at(uintptr_t code);

#endif
