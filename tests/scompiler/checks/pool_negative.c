// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  shred_enter(BAD ? -1 : 0);  // error: a pool's number is from 0 up, and not -1
  shred_exit();
}
