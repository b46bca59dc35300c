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

// Has `save` make a value where the scope of an array of variable length begins, and gives that to
// `restore` where the scope ends. It gives `unknown` if the beginning cannot be found.
void at_scopes(Function &function, function_ref<Value *(IRBuilder<> &)> save,
               function_ref<void(IRBuilder<> &, Value *)> restore, Value *unknown);

// A structure that is passed in memory becomes a local of the callee, and a copy like any other.
void copy_parameters(Function &function);
void pass_by_address(CallBase &call);

// Whether the result may carry an operand's bits unchanged, if perhaps in another place. Only what
// is known to compute is a transformation.
bool conserves(const Instruction &user, unsigned operand);
// Whether the result is a pointer into what the operand points at.
bool derives(const Instruction &user, unsigned operand);

}  // namespace shreds
