// SPDX-License-Identifier: MIT
#pragma once

#include "hw/instruction.h"

namespace pinfold::arm64 {

// Classifies one A64 instruction. `step` comes with the operands that the simulator saw.
void decode(std::span<const std::uint8_t> bytes, Step& step);

}  // namespace pinfold::arm64
