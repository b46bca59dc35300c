// SPDX-License-Identifier: MIT
// Keeps a program's constants from spelling an instruction that writes x86's rights register.
#pragma once

#include "names.h"

namespace shreds {

// Each such constant is loaded from read-only data instead, which cannot be executed.
void move_constants_out_of_code(Module &module);

}  // namespace shreds
