// SPDX-License-Identifier: MIT
// Moves the local variables that only one pool's shreds use into that pool.
#pragma once

#include "regions.h"

namespace shreds {

// One that is dead between shreds goes into its region, and so onto the secure stack. One that may
// carry a value from shred to shred gets a block. One that other code may read stays where it is.
// Returns new functions that have shreds of their own, which free and wipe those blocks.
std::vector<Function *> move_locals(Function &function, ArrayRef<Region> regions, Report &report);

// The address of a variable that lives in a block. `home` is the ordinary pointer to it, and
// `maker` is kSensitiveBlock or kPlainBlock.
Value *pool_variable(IRBuilder<> &at, StringRef maker, Value *home, uint64_t size, Align alignment,
                     Value *initial);

// As a shred_enter() that the compiler makes.
void enter_automatically(IRBuilder<> &at, int pool);

}  // namespace shreds
