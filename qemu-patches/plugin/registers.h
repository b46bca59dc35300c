// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>

namespace pinfold::plugin {

// By its name in GDB. This is for a callback that may read the running core's registers.
std::uint64_t read_register(const char* name);

}  // namespace pinfold::plugin
