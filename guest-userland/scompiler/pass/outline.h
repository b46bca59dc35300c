// SPDX-License-Identifier: MIT
// Makes each shred a function, so that it can run on another stack and no optimisation can move
// its work across the border.
#pragma once

#include "report.h"

namespace shreds {

// Each becomes `void region(void *frame)`, called through __shred_run(). The frame is on the
// ordinary stack, and holds the values that the shred takes and, from its exit, those it leaves.
void outline_shreds(Module &module, Report &report);

}  // namespace shreds
