// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);
  char *key = spool_alloc(32);
  sprintf(ordinary, "%*d%% %s", 3, *key, BAD ? key : "-");  // error: pool data is copied
  shred_exit();
}
