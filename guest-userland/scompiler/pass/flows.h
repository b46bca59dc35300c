// SPDX-License-Identifier: MIT
// Refuses a copy that surely takes pool data to ordinary memory, and warns of one that surely
// brings ordinary data into the pool. Whatever it cannot decide is left to guards.h.
#pragma once

#include "points_to.h"
#include "report.h"

namespace shreds {

// Returns the local variables that are known to receive pool data.
DenseSet<Value *> check_flows(ArrayRef<Function *> functions, PointsTo &points_to, Report &report);

}  // namespace shreds
