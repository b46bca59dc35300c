// SPDX-License-Identifier: MIT
// The little that is done to code before it is checked. None of it depends on -O or hides a copy.
#pragma once

#include "names.h"

namespace shreds {

// Turns scalar variables into SSA values.
void promote(Function &function);
// The reverse, until no value is used outside its block. Blocks can then be copied freely.
void demote(Function &function);
// Promotes, and removes what constants make dead or trivial.
void fold(Function &function);

// Turns computed gotos into switches over the function's labels, whose addresses become numbers.
// Any other value goes to a call of __shred_bad_jump().
void confine_jumps(Function &function);

// Whether the result carries an operand's bits unchanged. All else is a transformation.
bool conserves(const Instruction &user, unsigned operand);
// Whether the result is a pointer into what the operand points at.
bool derives(const Instruction &user, unsigned operand);

}  // namespace shreds
