// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);
  char line[32], answer[32] = "thank you";
  fgets(line, sizeof line, stdin);        // note: it was read onto the secure stack here
  strcpy(ordinary, BAD ? line : answer);  // error: pool data is copied
  shred_exit();
}
