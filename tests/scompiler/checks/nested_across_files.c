// SPDX-License-Identifier: MIT
#include "common.h"

// elsewhere.c:13: error: nested shred
int main(void) {
  shred_enter(1);              // note: the outer shred starts here
  if (BAD) enter_elsewhere();  // note: 'enter_elsewhere' is called here
  shred_exit();
  enter_elsewhere();
}
