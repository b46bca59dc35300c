// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);
  char *key = spool_alloc(32);         // note: the source is allocated here
  if (BAD) memcpy(ordinary, key, 32);  // error: pool data is copied to ordinary memory
  shred_export(ordinary, key, 32);
  shred_exit();
}
