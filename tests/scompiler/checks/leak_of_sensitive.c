// SPDX-License-Identifier: MIT
#include "common.h"

int main(void) {
  SHRED_SENSITIVE(1) char key[32];
  read(0, key, sizeof key);
  *ordinary = BAD ? *key : !*key;  // error: pool data is copied
}
