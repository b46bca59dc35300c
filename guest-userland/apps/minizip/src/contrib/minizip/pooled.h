// SPDX-License-Identifier: MIT
// The password, and the cipher's state that follows from it, live in this pool.
#ifndef POOLED_H
#define POOLED_H

#include <shred.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PASSWORD_POOL 1

// Moves an argument into the pool, and leaves zeros on the command line.
static inline const char *pool_password(char *argument) {
  size_t size = strlen(argument) + 1;

  shred_enter(PASSWORD_POOL);
  char *password = spool_alloc(size);
  if (password) memcpy(password, shred_wiped(argument), size);
  shred_exit();

  explicit_bzero(argument, size);
  if (password) return password;
  perror("no pool for the password");
  exit(1);
}

// In a shred. An archive's files all use the same block.
static inline unsigned long *pool_keys(unsigned long **keys) {
  if (!*keys && !(*keys = spool_alloc(3 * sizeof **keys))) abort();
  return *keys;
}

static inline void free_keys(unsigned long *keys) {
  if (!keys) return;
  shred_enter(PASSWORD_POOL);
  spool_free(keys);
  shred_exit();
}

#endif
