// SPDX-License-Identifier: MIT
#include "checks/common.h"

char ordinary[32];

void copy_elsewhere(char *to, const char *from) {
  for (int i = 0; i < 32; i++) to[i] = from[i];
}

char first_byte(const char *text) { return *text; }

void enter_elsewhere(void) {
  shred_enter(2);
  shred_exit();
}

void allocate_elsewhere(void) { free(malloc(1)); }
