// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <vector>

#include "hw/operation.h"
#include "hw/profile.h"

namespace pinfold {

class Core;

// Straight-line code, lowered once when it is translated and shared by all cores.
struct alignas(64) Block {
  // Does what is left to do for a core's current block, now that `next` follows it.
  using Finish = void (*)(Core& core, const Block& next);

  explicit Block(Virt at) : start(at), end(at) {}
  Block(Virt at, std::span<const Step> steps, const Profile& profile);

  Virt placed_end() const { return end + displacement; }

  Virt start, end;
  // The interpreter, until the block has run often enough to be compiled.
  mutable Finish finish = nullptr;
  Ticks more_ticks_if_taken = 0;
  // A hash of placed_end(), which stands for the block's branch in the predictor.
  std::uint32_t signature = 0;
  // The L1I and the predictor take the block to lie this much further on. See Placement.
  std::uint32_t displacement = 0;
  // For an Attribution.
  std::uint32_t function = 0;
  std::uint16_t instructions = 0;  // QEMU ends a block after 512
  std::uint16_t accesses = 0;
  Branch branch = Branch::None;
  bool conditional = false;
  bool privileged = false;
  bool leaves_exception = false;
  // For an Attribution.
  bool begins_function = false;
  // For each core: see MemoryUnit::fetch_state().
  mutable std::array<std::uint64_t, kMaxCores> hit_in_fetch_state{};
  mutable std::uint32_t interpreted = 0;
  // Where in RAM the block starts, and where its function does as far as Placement can tell.
  std::uint32_t offset = 0, entry = 0;
  std::vector<Operation> operations;
};

constexpr std::uint32_t signature_of(Virt address) {
  return raw(address) * 0x9e3779b97f4a7c15 >> 32;
}

}  // namespace pinfold
