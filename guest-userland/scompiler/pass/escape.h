// SPDX-License-Identifier: MIT
// Follows the address of one local variable through the whole program. Unlike PointsTo, it takes
// whatever it cannot follow for an escape, so its answer may decide where the variable lives.
#pragma once

#include "names.h"

namespace shreds {

struct Reach {
  // In the variable's own function: each value that may point into it, or into another local that
  // may hold its address.
  SetVector<Value *> values;
  // Where its address goes that code could find it later, by a way that is not known. Or null.
  Instruction *escape = nullptr;
};

Reach reach_of(AllocaInst &local);

// Whether it is inline assembly with no instructions.
bool is_barrier(const CallBase &call);
// Whether this use of a pointer does nothing but write through it, as a wipe does.
bool only_writes(const Use &pointer);
// The number of zeros that the instruction writes, or 0 if it is not known to write only zeros.
uint64_t zeros_written_by(const Instruction &write);

}  // namespace shreds
