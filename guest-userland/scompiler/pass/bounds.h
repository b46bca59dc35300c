// SPDX-License-Identifier: MIT
#pragma once

#include "names.h"

namespace shreds {

// The local or global variable within which these bytes are sure to lie, or null.
const Value *variable_around(const Value *address, uint64_t bytes, const DataLayout &layout);

}  // namespace shreds
