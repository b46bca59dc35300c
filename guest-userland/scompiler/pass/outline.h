// SPDX-License-Identifier: MIT
// Makes each shred a function, so that it can run on another stack and no optimisation can move
// its work across the border.
#pragma once

#include "report.h"

namespace shreds {

// For one file: reports entries and exits that do not pair. It renames their functions, or the
// linker would bring in the library that has them.
void check_pairs(Module &module, Report &report);

// For the whole program, since where a local may live depends on all that gets its address.
// Each becomes `void region(void *frame)`, called through __shred_run(). The frame is on the
// ordinary stack, and holds the values that the shred takes and, from its exit, those it leaves.
void outline_shreds(Module &module, Report &report);

}  // namespace shreds
