// SPDX-License-Identifier: MIT
// The way into each shred, and the notes that tell the driver of it.
#pragma once

#include "report.h"

namespace shreds {

// Each __shred_run() then names a function that starts the shred, runs its region and ends it.
void wrap_regions(Module &module);
// After optimisation, for the shreds that are left.
void make_gates(Module &module, Report &report);

}  // namespace shreds
