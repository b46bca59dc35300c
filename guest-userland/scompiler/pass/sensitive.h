// SPDX-License-Identifier: MIT
// Shreds around the uses of variables that are marked SHRED_SENSITIVE.
#pragma once

#include "report.h"

namespace shreds {

// A function gets one for each pool, from its first use of such a variable or of its untransformed
// contents to the last. It pauses for unrelated calls that a shred could not make. Static variables
// move into blocks; outlining moves the local ones.
void make_automatic_shreds(Module &module, Report &report);
// After outlining: refuses a marked variable that has had to stay on the ordinary stack.
void check_sensitive_locals(Module &module, Report &report);

}  // namespace shreds
