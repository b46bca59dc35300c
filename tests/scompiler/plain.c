// SPDX-License-Identifier: MIT
// For a compiler that knows nothing of shreds.
#include <shred.h>

int enter_plainly(int pool) { return shred_enter(pool) ?: shred_exit(); }
