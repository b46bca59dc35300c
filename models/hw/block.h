// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <vector>

#include "hw/caches.h"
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
    SystemReturn,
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

// A load or a store in a block. Its address is known only once it has run.
struct DataAccess {
  // `size` is at most a line.
  DataAccess(Access what, unsigned size)
      : needs(what == Access::Store ? Caches::kStoreHits : 0), last_byte(size - 1) {}

  Access kind() const { return needs ? Access::Store : Access::Load; }

  // So that one test without branches serves every size of load and store.
  std::uint32_t needs;
  std::uint32_t last_byte;
};

// In place of the address of an access that has not run.
constexpr std::uint64_t kNoAddress = ~std::uint64_t{0};

// Straight-line code, priced once when it is translated and shared by all cores.
// Aligned, so that on one core all that execute() reads is in one of the host's cache lines.
struct alignas(64) Block {
  explicit Block(Virt at) : start(at), end(at) {}
  void append(const Instruction& instruction, const Profile& profile);

  Virt start, end;
  std::uint32_t instructions = 0;
  std::uint32_t cycles = 0;  // if everything hits and is predicted
  bool ends_in_conditional_branch = false;
  std::vector<DataAccess> accesses;
  // For each core: see Core::fetch_state_.
  mutable std::array<std::uint64_t, kMaxCores> hit_in_fetch_state{};
};

}  // namespace pinfold
