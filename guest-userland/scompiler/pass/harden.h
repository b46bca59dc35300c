// SPDX-License-Identifier: MIT
// The last changes to shreds' code, which the optimiser must not see.
#pragma once

#include "report.h"

namespace shreds {

// Until harden() has made its calls of them.
void keep_runtime(Module &module);

// Does within the section what the code generator would call a library for, and checks each return.
void harden(Module &module, Report &report);

}  // namespace shreds
