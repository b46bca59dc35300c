// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  int failed = shred_enter(1);  // error: unclosed shred
  if (BAD ? !failed : failed) return 1;
  shred_exit();
}
