// SPDX-License-Identifier: MIT
#include "hw/arm/decoder.h"

#include <bit>

#include "hw/arm/encodings.h"

namespace pinfold::arm {
namespace {

using namespace encodings;

// Bit 6 chooses a Q register in nearly all of these.
Instruction decode_simd(std::uint32_t bits) {
  Instruction instruction = *match(kSimd, bits);
  instruction.vector_bytes = bits & 0x40 ? 16 : 8;
  return instruction;
}

Instruction decode_a32(std::uint32_t bits) {
  if (bits >> 25 == 0x79) return decode_simd(bits);
  auto found = match(kA32, bits);
  Instruction instruction = found ? *found : match(kCoprocessor, bits).value_or(Instruction{});
  instruction.conditional = bits >> 28 < 0xe;
  return instruction;
}

Instruction decode_t32(std::uint32_t bits) {
  if ((bits & 0xef000000) == 0xef000000) return decode_simd(bits);
  auto found = match(kT32, bits);
  if (!found && bits >> 28 == 0xe) found = match(kCoprocessor, bits);
  return found.value_or(Instruction{});
}

}  // namespace

void Decoder::next(std::span<const std::uint8_t> bytes, Step& step) {
  auto halfword = [&](unsigned at) -> std::uint32_t { return bytes[at] | bytes[at + 1] << 8; };
  Instruction& instruction = step.instruction;
  if (!thumb_) {
    instruction = decode_a32(halfword(0) | halfword(2) << 16);
    return;
  }

  const std::uint32_t first = halfword(0);
  instruction = bytes.size() == 2 ? match(kT16, first).value_or(Instruction{})
                                  : decode_t32(first << 16 | halfword(2));
  instruction.bytes = bytes.size();
  if (left_in_it_block_) {
    --left_in_it_block_;
    instruction.conditional = true;
  } else if (first >> 8 == 0xbf && (first & 0xf)) {
    left_in_it_block_ = 4 - std::countr_zero(first);
  }
}

}  // namespace pinfold::arm
