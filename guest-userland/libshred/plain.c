// SPDX-License-Identifier: MIT
#include <errno.h>
#include <malloc.h>
#include <pinfold/shreds.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"

static __thread enum { OUTSIDE, ENTERED, CALLED } state;

int shred_plain_enter(int pool) {
  if (pool < 0) return -EINVAL;
  if (state != OUTSIDE) return -EBUSY;
  state = ENTERED;
  return 0;
}

int shred_plain_exit(void) {
  if (state != ENTERED) return state == OUTSIDE ? -EPERM : -EBUSY;
  state = OUTSIDE;
  return 0;
}

int shred_plain_call(int pool, void (*fn)(void *), void *arg) {
  int err = shred_plain_enter(pool);

  if (err) return err;
  state = CALLED;
  fn(arg);
  state = OUTSIDE;
  return 0;
}

void *shred_plain_alloc(size_t size) {
  if (state == OUTSIDE) {
    errno = EPERM;
    return NULL;
  }
  void *block = memalign(SHREDS_ALIGN, size);
  return block ? memset(block, 0, size) : NULL;
}

void shred_plain_free(void *ptr) {
  if (state == OUTSIDE) {
    errno = EPERM;
    return;
  }
  explicit_bzero(ptr, malloc_usable_size(ptr));
  free(ptr);
}
