// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(1);  // note: the outer shred starts here
  if (!BAD) shred_exit();
  shred_enter(2);  // error: nested shred
  shred_exit();
}
