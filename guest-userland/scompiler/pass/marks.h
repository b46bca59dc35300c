// SPDX-License-Identifier: MIT
// The macros and built-in functions of <shred.h>.
#pragma once

#include "report.h"

namespace shreds {

// Turns annotations into the attributes and metadata of names.h, which outlast linking.
void read_annotations(Module &module, Report &report);

// Gives shred_inside() and SHRED_ONE_OF their values. shred_export() becomes a marked copy.
void resolve_builtins(Function &function, bool inside);
// For when the flows have been checked.
void drop_wiped_marks(Module &module);

}  // namespace shreds
