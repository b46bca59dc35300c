// SPDX-License-Identifier: MIT
// Gives shreds their own copy of all the code that they can reach, in which every call is direct.
#pragma once

#include "points_to.h"
#include "report.h"

namespace shreds {

// Each __shred_run() then names the copy of its region. A function's address is still that of the
// ordinary one, on either side. Returns the copies, and what they use of the libc.
std::vector<Function *> copy_reachable_code(Module &module, PointsTo &points_to, Report &report);

}  // namespace shreds
