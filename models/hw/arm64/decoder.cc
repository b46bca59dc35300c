// SPDX-License-Identifier: MIT
#include "hw/arm64/decoder.h"

#include "hw/arm64/encodings.h"

namespace pinfold::arm64 {

void decode(std::span<const std::uint8_t> bytes, Step& step) {
  using namespace encodings;
  std::uint32_t bits;
  std::memcpy(&bits, bytes.data(), sizeof bits);

  step.instruction =
      (is_simd(bits) ? match(kSimd, bits) : match(kA64, bits)).value_or(Instruction{});
  // Bit 28 marks an operation on one element, and otherwise bit 30 chooses all of a register.
  if (is_simd(bits)) step.instruction.vector_bytes = (bits >> 28 & 5) == 4 ? 16 : 8;
}

}  // namespace pinfold::arm64
