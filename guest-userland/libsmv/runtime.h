// SPDX-License-Identifier: MIT
// Where the program ends and its runtime begins: libc and this library.
#ifndef LIBSMV_RUNTIME_H
#define LIBSMV_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAGE 4096UL

extern struct code_range {
  uintptr_t start, bytes;
} runtime_code[2];

static inline bool is_runtime_code(const void *code) {
  return (uintptr_t)code - runtime_code[0].start < runtime_code[0].bytes ||
         (uintptr_t)code - runtime_code[1].start < runtime_code[1].bytes;
}

// A static link puts C++'s library among the runtime, but what `new` allocates is the program's.
// Its other forms call these two, which call libc within their first few instructions.
#if __SIZEOF_SIZE_T__ == 8
#define OPERATOR_NEW "_Znwm"
#else
#define OPERATOR_NEW "_Znwj"
#endif
extern const char plain_new[] __asm__(OPERATOR_NEW) __attribute__((weak));
extern const char aligned_new[] __asm__(OPERATOR_NEW "St11align_val_t") __attribute__((weak));

static inline bool is_operator_new(const void *code) {
  return (uintptr_t)code - (uintptr_t)plain_new < 64 ||
         (uintptr_t)code - (uintptr_t)aligned_new < 128;
}

// False where runtime_open() cannot work.
extern const bool runtime_can_open;
// Lets every view reach the runtime's data, without which no thread could start. Returns 0 or -1.
int runtime_open(void);

// Of all loaded objects, for one thread.
size_t runtime_tls_bytes(void);

#endif
