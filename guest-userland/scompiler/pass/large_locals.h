// SPDX-License-Identifier: MIT
// Keeps shreds within their secure stack, which is far smaller than a thread's.
#pragma once

#include "names.h"

namespace shreds {

// Gives the largest locals blocks in the pool, until the deepest chain of calls fits. An array of
// variable length gets one if it turns out large. A recursion that is too deep stops the shred.
void fit_stack(ArrayRef<Function *> functions);

}  // namespace shreds
