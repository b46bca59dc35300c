// SPDX-License-Identifier: MIT
// The entry points of a compartment that keeps the server's key.
#ifndef KEEPER_H
#define KEEPER_H

#include "../common/mac.h"

enum {
  // Takes the key from the note, once. Writes where it is kept to a struct mac_key **.
  KEEPER_SET_KEY,
  // Takes a struct keeper_job.
  KEEPER_SIGN,
};

struct keeper_job {
  const void *message;
  size_t bytes;
  uint64_t tag;
};

#endif
