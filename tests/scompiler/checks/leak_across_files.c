// SPDX-License-Identifier: MIT
#include "common.h"

// elsewhere.c:7: error: pool data is copied
static void pass_on(char *to, const char *from) {
  copy_elsewhere(to, from);  // note: 'copy_elsewhere' is called here
}

int main(void) {
  shred_enter(1);
  char *key = spool_alloc(32), *spare = spool_alloc(32);
  pass_on(spare, key);
  pass_on(ordinary, "a constant, which is no secret..");
  pass_on(BAD ? ordinary : spare, key);  // note: 'pass_on' is called here
  shred_exit();
}
