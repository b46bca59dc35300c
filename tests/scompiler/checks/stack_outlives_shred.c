// SPDX-License-Identifier: MIT
#include "common.h"

int main(int argc, char **argv) {
  shred_enter(1);
  char *made = BAD ? __builtin_alloca(8) : spool_alloc(8);
  shred_exit();
  printf("%p\n", made);  // error: is used after the shred
}
