// SPDX-License-Identifier: MIT
// A request's Basic credentials live in this pool, and its header is replaced by a stand-in.
#ifndef POOLED_H
#define POOLED_H

#include <shred.h>
#include <string.h>

#include "request.h"

#define CREDENTIALS_POOL 1
#define BASIC "Basic "
#define CREDENTIALS_STAND_IN BASIC "(in the pool)"
// In base64, with its NUL. This is mod_auth's own limit.
#define CREDENTIALS_BYTES 1364

// Wipes `text`. Credentials that are too long become empty. Later requests use the same block.
static inline void pool_credentials(request_st *r, char *text, size_t length) {
  size_t kept = length < CREDENTIALS_BYTES ? length : 0;

  shred_enter(CREDENTIALS_POOL);
  if (!r->credentials) r->credentials = spool_alloc(CREDENTIALS_BYTES);
  if (r->credentials) {
    memcpy(r->credentials, shred_wiped(text), kept);
    r->credentials[kept] = '\0';
  }
  shred_exit();
  explicit_bzero(text, length);
}

static inline void free_credentials(request_st *r) {
  if (!r->credentials) return;
  shred_enter(CREDENTIALS_POOL);
  spool_free(r->credentials);
  shred_exit();
}

#endif
