// SPDX-License-Identifier: MIT
#include "common.h"

int (*volatile enter)(int);

int main(void) {
  enter = BAD ? shred_enter : close;  // error: the address of shred_enter() is taken
}
