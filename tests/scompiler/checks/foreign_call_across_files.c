// SPDX-License-Identifier: MIT
#include "common.h"

// elsewhere.c:17: error: a shred calls 'malloc'
// elsewhere.c:17: error: a shred calls 'free'
static void work(void *unused) {
  if (BAD || !shred_inside()) allocate_elsewhere();  // note: 'allocate_elsewhere' is called here
}

int main(void) { return shred_call(1, work, NULL); }
