// SPDX-License-Identifier: MIT
#include "common.h"

int main(int argc, char **argv) {
  shred_enter(1);
  char path[argc + 16];
  strcpy(path, "/tmp/name");
  char *name = strrchr(path, '/');
  FILE *file = fopen(path, "r");
  shred_exit();
  return BAD ? puts(name) : printf("%p\n", file);  // error: is used after the shred
}
