// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);
  char *key = spool_alloc(32), copy[32];
  if (BAD) memcpy(copy, key, 32);  // note: it was copied to the secure stack here
  for (int i = 0; i < 32 && !BAD; i++) copy[i] = key[i] + 1;
  memcpy(ordinary, copy, 32);  // error: pool data is copied
  shred_exit();
}
