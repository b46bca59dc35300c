// SPDX-License-Identifier: MIT
#include "hw/arm/decoder.h"

#include <bit>

#include "hw/arm/encodings.h"

namespace pinfold::arm {
namespace {

using namespace encodings;

// QEMU's helpers fetch a table by its number, and read an accumulator through the result's pointer.
void add_hidden_sources(std::uint32_t bits, Instruction::Kind kind, Step& step) {
  if (kind == MultiplyThenAdd) step.also_reads_results();
  if ((bits & 0x1b00c10) != 0x1b00800) return;
  // VTBL or VTBX. Each of the 32 D registers has two names.
  const unsigned first = (bits >> 3 & 16) | (bits >> 16 & 15), last = first + (bits >> 8 & 3);
  for (unsigned d = first; d <= std::min(last, 31u); ++d) step.also_reads(kFirstVector + 2 * d);
}

// Bit 6 chooses a Q register in nearly all of these.
Instruction decode_simd(std::uint32_t bits, Step& step) {
  Instruction instruction = *match(kSimd, bits);
  instruction.vector_bytes = bits & 0x40 ? 16 : 8;
  add_hidden_sources(bits, instruction.kind, step);
  return instruction;
}

Instruction decode_a32(std::uint32_t bits, Step& step) {
  if (bits >> 25 == 0x79) return decode_simd(bits, step);
  auto found = match(kA32, bits);
  Instruction instruction = found ? *found : match(kCoprocessor, bits).value_or(Instruction{});
  instruction.conditional = bits >> 28 < 0xe;
  return instruction;
}

Instruction decode_t32(std::uint32_t bits, Step& step) {
  // A32 has bit 28 of these in bit 24.
  if ((bits & 0xef000000) == 0xef000000) {
    return decode_simd((bits & 0xffffff) | (bits >> 4 & 1 << 24), step);
  }
  auto found = match(kT32, bits);
  if (!found && bits >> 28 == 0xe) found = match(kCoprocessor, bits);
  return found.value_or(Instruction{});
}

}  // namespace

void Decoder::next(std::span<const std::uint8_t> bytes, Step& step) {
  auto halfword = [&](unsigned at) -> std::uint32_t { return bytes[at] | bytes[at + 1] << 8; };
  Instruction& instruction = step.instruction;
  if (!thumb_) {
    instruction = decode_a32(halfword(0) | halfword(2) << 16, step);
    return;
  }

  const std::uint32_t first = halfword(0);
  instruction = bytes.size() == 2 ? match(kT16, first).value_or(Instruction{})
                                  : decode_t32(first << 16 | halfword(2), step);
  instruction.bytes = bytes.size();
  if (left_in_it_block_) {
    --left_in_it_block_;
    instruction.conditional = true;
  } else if (first >> 8 == 0xbf && (first & 0xf)) {
    left_in_it_block_ = 4 - std::countr_zero(first);
  }
}

}  // namespace pinfold::arm
