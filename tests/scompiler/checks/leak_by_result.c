// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);
  char *key = spool_alloc(32);
  char byte = first_byte(BAD ? key : "text");  // note: 'first_byte' returns it here
  *ordinary = byte;                            // error: pool data is copied
  shred_exit();
}
