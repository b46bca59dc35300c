// SPDX-License-Identifier: MIT
#include "common.h"

#if BAD
SHRED_SENSITIVE(-1) int negative;      // error: from 0 up
SHRED_SENSITIVE(1) __thread int mine;  // error: is thread-local
SHRED_CALLABLE int no_function;        // error: cannot have this mark
SHRED_LEND(1, "plug-in.so");           // error: absolute path
#endif

int main(void) { return 0; }
