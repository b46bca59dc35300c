// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);           // note: in the shred that starts here
  if (BAD) system("true");  // error: a shred calls 'system', which was not built by shred-cc
  puts("true");
  shred_exit();
  return system("true");
}
