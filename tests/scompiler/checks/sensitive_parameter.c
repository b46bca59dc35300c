// SPDX-License-Identifier: MIT
#include "common.h"

#if BAD
static int is_right(SHRED_SENSITIVE(1) int pin) {  // error: SHRED_SENSITIVE is for a whole variable
#else
static int is_right(int given) {
  SHRED_SENSITIVE(1) int pin = given;
#endif
  return pin == 1234;
}

int main(int argc, char **argv) { return is_right(argc); }
