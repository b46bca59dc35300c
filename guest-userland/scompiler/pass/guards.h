// SPDX-License-Identifier: MIT
// Puts a run-time check before each copy that might take pool data to ordinary memory.
#pragma once

#include "names.h"

namespace shreds {

// A check is left out only for what the function's own code proves. A pointer that has been in
// memory may have been changed there. `secret` is from check_flows().
void guard_copies(ArrayRef<Function *> functions, const DenseSet<Value *> &secret);

// The library has no lines of its own, so each call of it first notes its place for a stop.
void note_places(ArrayRef<Function *> functions);

}  // namespace shreds
