// SPDX-License-Identifier: MIT
#pragma once

#include "names.h"

namespace shreds {

// Puts the shreds' functions that look hot side by side, so that they seldom evict each other from
// the instruction cache. In the order of the sources, whether they do is a matter of luck.
void place_by_heat(Module &module);

}  // namespace shreds
