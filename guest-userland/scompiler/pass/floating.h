// SPDX-License-Identifier: MIT
// Operations on floating point for which the code generator would call libm or libgcc.
#pragma once

#include "names.h"

namespace shreds {

// Turns them into calls of the in-shred libc, which has them for float and double.
//
// It runs before the checks, so that they see those functions too. The optimiser does not bring the
// operations back: it knows library functions by their names, and the in-shred ones have others.
void lower_floating_point(Function &function);

// Whether it is an operation on floating point for which the shreds' library has no function
// either.
bool needs_libgcc(const Instruction &step);

}  // namespace shreds
