// SPDX-License-Identifier: MIT
#include "common.h"

int main(int argc, char **argv) {
  int pool = BAD ? argc : 3;
  shred_enter(pool + 1);  // error: the pool's number is not a constant
  shred_exit();
}
