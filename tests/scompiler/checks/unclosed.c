// SPDX-License-Identifier: MIT
#include "common.h"

int main(int argc, char **argv) {
  shred_enter(1);  // error: unclosed shred
  if (argc > 1) {  // note: on the path through here
    if (!BAD) shred_exit();
    return 1;
  }
  shred_exit();
}
