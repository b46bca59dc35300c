// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);
  int *pin = spool_alloc(sizeof *pin);
  int seen = BAD ? *pin : *pin == 1234;  // error: pool data is copied
  shred_exit();
  return seen;
}
