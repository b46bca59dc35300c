// SPDX-License-Identifier: MIT
#pragma once

#include "hw/block.h"

namespace pinfold::x86 {

// Classifies one instruction of 64-bit code, whose length is known already.
Instruction decode(std::span<const std::uint8_t> bytes);

}  // namespace pinfold::x86
