// SPDX-License-Identifier: MIT
#include "hw/machine.h"

#include <algorithm>
#include <stdexcept>

namespace pinfold {

Machine::Machine(const Profile& profile, const Shape& shape)
    : profile_(profile),
      ram_(shape.ram),
      addresses_(shape.addresses.data()),
      caches_(profile, shape.cores, ram_.bytes.size(), shape.seed),
      memory_channel_(profile.cycles.memory_transfer),
      broadcast_channel_(profile.cycles.broadcast_turn),
      compiler_(profile, addresses_, shape.compile_after) {
  if (shape.cores == 0 || shape.cores > kMaxCores) {
    throw std::invalid_argument("a machine has 1 to 16 cores");
  }
  std::ranges::fill(shape.addresses, kNoAddress);
  for (unsigned index = 0; index < shape.cores; ++index) {
    cores_.emplace_back(*this, index, shape.make_mmu());
  }
  if (shape.checker_host) checker_ = std::make_unique<Checker>(*this, *shape.checker_host);
}

void Machine::reseed(std::uint64_t seed, bool scatter) {
  caches_.reseed(seed, scatter);
  for (Core& core : cores_) core.forget_fetches();
}

void Machine::forget_blocks() {
  for (Core& core : cores_) core.forget_block();
  compiler_.forget_code();
}

}  // namespace pinfold
