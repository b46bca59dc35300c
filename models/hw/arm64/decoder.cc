// SPDX-License-Identifier: MIT
#include "hw/arm64/decoder.h"

#include "hw/arm64/encodings.h"

namespace pinfold::arm64 {
namespace {

using namespace encodings;

constexpr unsigned kVectors = 32;

// Every instruction for SHA updates its result, apart from SHA1H.
constexpr bool updates_hash(std::uint32_t bits) {
  return bits >> 24 == 0x5e && (bits & 0xfffffc00) != 0x5e280800;
}

// QEMU's helpers fetch a table by its number, and read an accumulator through the result's pointer.
void add_hidden_sources(std::uint32_t bits, Step& step) {
  Instruction& instruction = step.instruction;
  if (instruction.kind == Lookup) {
    instruction.table_registers = 1 + (bits >> 13 & 3);
    for (unsigned i = 0; i < instruction.table_registers; ++i) {
      step.also_reads(kFirstVector + ((bits >> 5) + i) % kVectors);
    }
  }
  const bool is_tbx = instruction.kind == Lookup && bits >> 12 & 1;
  const bool is_sha = instruction.kind == Crypto && updates_hash(bits);
  if (is_tbx || is_sha || instruction.kind == MultiplyThenAdd) step.also_reads_results();
}

}  // namespace

void decode(std::span<const std::uint8_t> bytes, Step& step) {
  std::uint32_t bits;
  std::memcpy(&bits, bytes.data(), sizeof bits);

  step.instruction =
      (is_simd(bits) ? match(kSimd, bits) : match(kA64, bits)).value_or(Instruction{});
  if (!is_simd(bits)) return;
  // Bit 28 marks an operation on one element, and otherwise bit 30 chooses all of a register.
  step.instruction.vector_bytes = (bits >> 28 & 5) == 4 ? 16 : 8;
  add_hidden_sources(bits, step);
}

}  // namespace pinfold::arm64
