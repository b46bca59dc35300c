/* SPDX-License-Identifier: MIT */
#ifndef SALUS_REQUEST_H
#define SALUS_REQUEST_H

#include <salus_compartment.h>
#include <sys/syscall.h>

static inline long request(enum salus_request what, const void *a, const void *b) {
  return salus_syscall(SYS_prctl, PR_SALUS, what, (long)a, (long)b, 0, 0);
}

#endif
