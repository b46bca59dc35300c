// SPDX-License-Identifier: MIT
// Tables of instructions, for an instruction set whose encodings fit into a word.
#pragma once

#include <bit>

#include "hw/instruction.h"

namespace pinfold {

struct Encoding {
  std::uint32_t mask, value;
  Instruction::Kind kind;
  Branch branch = Branch::None;
  // Where it names the accumulator of a multiplication, or else the register that passes through
  // the shifter, as a mask.
  std::uint32_t special = 0;
  bool conditional = false;
};

// The first row that matches wins.
inline std::optional<Instruction> match(std::span<const Encoding> table, std::uint32_t bits) {
  using enum Instruction::Kind;
  for (const Encoding& row : table) {
    if ((bits & row.mask) != row.value) continue;
    Instruction found{.kind = row.kind,
                      .branch = row.branch,
                      .conditional = row.conditional,
                      .reports = row.kind == Marker};
    if (row.special) {
      Register& role = row.kind == Multiply ? found.accumulator : found.shifted;
      role = (bits & row.special) >> std::countr_zero(row.special);
    }
    return found;
  }
  return std::nullopt;
}

}  // namespace pinfold
