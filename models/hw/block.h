// SPDX-License-Identifier: MIT
#pragma once

#include "hw/profile.h"
#include "hw/types.h"

namespace pinfold {

// As much of an instruction as its cost depends on.
struct Instruction {
  enum class Kind : std::uint8_t {
    Plain,
    Multiply,
    Divide,
    Floating,
    FloatingDivide,
    Branch,  // to a fixed target, or a return: a return stack predicts those
    IndirectBranch,
    ExceptionReturn,
    MemoryBarrier,
    CompletionBarrier,
    InstructionBarrier,
    CacheMaintenance,
    Marker,
  };

  Kind kind = Kind::Plain;
  std::uint8_t bytes = 4;
  bool conditional = false;
  std::uint8_t words = 0;  // that a load or store multiple moves

  bool operator==(const Instruction&) const = default;
};

// Straight-line code, priced once when it is translated and shared by all cores.
struct Block {
  explicit Block(Virt at) : start(at), end(at) {}
  void append(const Instruction& instruction, const Profile& profile);

  Virt start, end;
  std::uint32_t instructions = 0;
  std::uint32_t cycles = 0;  // if everything hits and is predicted
  bool ends_in_conditional_branch = false;
  // See Core::fetch_state_.
  mutable std::uint64_t hit_in_fetch_state = 0;
};

}  // namespace pinfold
