// SPDX-License-Identifier: MIT
// Apart, because the S-compiler's programs need nothing else of the library.
#include "hint.h"

#include <shred.h>

__thread unsigned shred_next_hint;

void shred_hint(int hint) { shred_next_hint = hint < 0 ? 0 : hint; }
