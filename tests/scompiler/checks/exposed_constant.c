// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);
  char *key = spool_alloc(32);
  if (BAD) strcpy(key, "hunter2");  // warning: was in ordinary memory before
  read(0, key, 32);
  shred_exit();
}
