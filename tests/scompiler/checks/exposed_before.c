// SPDX-License-Identifier: MIT
#include "common.h"

int main(int argc, char **argv) {
  shred_enter(1);
  char *key = spool_alloc(32);
  strncpy(key, BAD ? argv[1] : shred_wiped(argv[1]), 31);  // warning: was in ordinary memory before
  shred_exit();
}
