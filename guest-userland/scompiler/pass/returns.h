// SPDX-License-Identifier: MIT
#pragma once

#include "names.h"

namespace shreds {

// Has the function check its frame record before each return. No optimiser may run after this.
void check_returns(Function &function);

}  // namespace shreds
