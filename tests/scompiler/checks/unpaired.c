// SPDX-License-Identifier: MIT
#include "common.h"

int main(int argc, char **argv) {
  if (!BAD || argc > 1) shred_enter(1);
  shred_exit();  // error: unpaired shred_exit()
}
