// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "hw/caches.h"
#include "hw/instruction.h"
#include "hw/profile.h"
#include "hw/types.h"

namespace pinfold {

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
  // What the predictor must guess when the block ends.
  enum class Guess : std::uint8_t { Nothing, Direction, Target };

  explicit Block(Virt at) : start(at), end(at) {}
  Block(Virt at, std::span<const Step> steps, const Profile& profile);

  Virt start, end;
  Ticks ticks = 0;  // if everything hits and is predicted
  // The largest taken_branch needs 33 bits. With 64, the block would outgrow the host's line.
  Ticks more_ticks_if_taken : 40 = 0;
  Guess guess = Guess::Nothing;
  std::uint16_t instructions = 0;  // QEMU ends a block after 512
  std::vector<DataAccess> accesses;
  // For each core: see Core::fetch_state_.
  mutable std::array<std::uint64_t, kMaxCores> hit_in_fetch_state{};
  // Only a miss reads this.
  bool chases_pointers = false;
};

static_assert(offsetof(Block, hit_in_fetch_state) + sizeof(std::uint64_t) <= alignof(Block));

}  // namespace pinfold
