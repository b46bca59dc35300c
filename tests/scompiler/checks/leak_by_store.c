// SPDX-License-Identifier: MIT
#include "common.h"

int main(int argc, char **argv) {
  char *heap = malloc(1);  // note: the target is allocated here
  shred_enter(1);
  char *key = spool_alloc(32);
  int byte = key[argc];           // note: it is read here
  *heap = BAD ? byte : byte ^ 5;  // error: pool data is copied
  shred_exit();
}
