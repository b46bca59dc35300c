// SPDX-License-Identifier: MIT
#ifndef LIBSMV_REQUEST_H
#define LIBSMV_REQUEST_H

#include <errno.h>
#include <pinfold/smv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "settings.h"
#include "unprotected.h"

// Not prctl(), whose int would cut an address short. -1 with errno for an error.
static inline long smv_request(enum smv_request what, long a, long b, long c) {
  if (settings.unprotected) return unprotected_request(what, a, b, c);
  return syscall(SYS_prctl, PR_SMV, (long)what, a, b, c);
}

static inline int smv_fail(int error) {
  errno = error;
  return -1;
}

#endif
