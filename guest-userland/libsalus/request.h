/* SPDX-License-Identifier: MIT */
#ifndef SALUS_REQUEST_H
#define SALUS_REQUEST_H

#include <salus_compartment.h>
#include <sys/syscall.h>

/* Takes a request of <pinfold/salus.h> and its arguments. */
typedef long salus_server(int what, long a, long b, long c, long d);

/*
 * What answers in the kernel's place in a baseline, or NULL. unprotected.c defines the program's.
 * Each compartment has its own, from image.ld, which is NULL if the kernel made the compartment.
 */
extern salus_server *_Atomic salus_stand_in __attribute__((visibility("hidden")));

/* Only for a stand-in: (function, argument) is an entry point's, and has been jumped to. */
#define SALUS_ENTER (-1)

static inline long request_in_full(enum salus_request what, long a, long b, long c, long d) {
  salus_server *const stand_in = atomic_load_explicit(&salus_stand_in, memory_order_relaxed);

  if (__builtin_expect(!!stand_in, 0)) return stand_in(what, a, b, c, d);
  return salus_syscall(SYS_prctl, PR_SALUS, what, a, b, c, d);
}

static inline long request(enum salus_request what, const void *a, const void *b) {
  return request_in_full(what, (long)a, (long)b, 0, 0);
}

#endif
