// SPDX-License-Identifier: MIT
// Entries and exits under the policy "none". They protect nothing, and give the usual errors.
#ifndef LIBSHRED_UNPROTECTED_H
#define LIBSHRED_UNPROTECTED_H

#include <errno.h>
#include <pinfold/shreds.h>

#include "state.h"

// The thread is in shred_call().
static __thread bool calling;

// Under any other policy a pool is made at its first entry, so the baseline does too. A
// pool that shares another's mark is made by its first allocation.
static int enter_unprotected(int pool) {
  static char introduced[4096];

  if (pool < 0) return -EINVAL;
  if (shred_key) return -EBUSY;
  shred_key = SHREDS_KEY(pool);
  if (!introduced[pool % sizeof introduced]) {
    introduced[pool % sizeof introduced] = true;
    shred_make_pool();
  }
  return 0;
}

static int exit_unprotected(void) {
  if (!shred_key) return -EPERM;
  if (calling) return -EBUSY;
  shred_key = 0;
  return 0;
}

static int call_unprotected(int pool, void (*fn)(void *), void *arg) {
  int err = enter_unprotected(pool);

  if (err) return err;
  calling = true;
  fn(arg);
  calling = false;
  return exit_unprotected();
}

#endif
