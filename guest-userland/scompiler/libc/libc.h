/* SPDX-License-Identifier: MIT */
/*
 * The C library that shreds call in place of glibc's, with glibc's names and layouts. It is
 * checked like a program's own code, and keeps no state in ordinary memory. Include this first.
 */
#ifndef PINFOLD_LIBC_H
#define PINFOLD_LIBC_H

/*
 * Have glibc's headers declare the functions, and not define, wrap or rename them. The names that a
 * program's flags can choose instead are defined one by one, whatever the compiler's defaults are.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#ifdef WIDE_TIME
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64
#endif
#define __NO_CTYPE 1
#include <features.h>
#undef __USE_EXTERN_INLINES
#undef __GLIBC_USE_C23_STRTOL
#undef __GLIBC_USE_C2X_STRTOL

#include <errno.h>
#include <shred.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include "../runtime/inside.h"

/* RAW(read, fd, to, size) returns -errno on failure. CALL() sets errno and returns -1. */
#define RAW(...) RAW_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define RAW_(name, a, b, c, d, e, f, ...) \
  shred_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define CALL(...) with_errno(RAW(__VA_ARGS__))

/* The one optional argument that follows `last`. */
#define OPTIONAL(type, last)         \
  ({                                 \
    va_list rest;                    \
    va_start(rest, last);            \
    type value = va_arg(rest, type); \
    va_end(rest);                    \
    value;                           \
  })

static inline int fail(int error) {
  errno = error;
  return -1;
}

static inline long with_errno(long result) {
  return result < 0 && result > -4096 ? fail((int)-result) : result;
}

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

#endif
