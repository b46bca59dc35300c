// SPDX-License-Identifier: MIT
// Where the program ends and its runtime begins: libc and this library.
#ifndef LIBSMV_RUNTIME_H
#define LIBSMV_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern struct code_range {
  uintptr_t start, bytes;
} runtime_code[2];

static inline bool is_runtime_code(const void *code) {
  return (uintptr_t)code - runtime_code[0].start < runtime_code[0].bytes ||
         (uintptr_t)code - runtime_code[1].start < runtime_code[1].bytes;
}

// False where runtime_open() cannot work.
extern const bool runtime_can_open;
// Lets every view reach the runtime's data, without which no thread could start. Returns 0 or -1.
int runtime_open(void);

// Of all loaded objects, for one thread.
size_t runtime_tls_bytes(void);

#endif
