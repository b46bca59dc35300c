// SPDX-License-Identifier: MIT
#pragma once

#include "names.h"

namespace shreds {

// A return, break, continue or goto that leaves a scope shares that scope's end with the others,
// and Clang finds the way on from there by a number. This gives each its own copy of that code, so
// that no path seems to come in by one jump and go on by another. It must precede promote().
void separate_cleanups(Function &function);

}  // namespace shreds
