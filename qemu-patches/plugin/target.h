// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "hw/block.h"
#include "hw/mmu.h"
#include "linux_abi.h"
#include "marker.h"

namespace pinfold::plugin {

// All that differs between the guests' architectures.
struct Target {
  // Takes the instructions of one block, in order.
  using Decoder = std::function<void(std::span<const std::uint8_t>, Step&)>;

  std::string_view name;  // QEMU's
  Marker::Registers marker_registers;
  std::unique_ptr<Mmu> (*make_mmu)();
  Decoder (*make_decoder)(unsigned code_mode);
  // Does this instruction wait for the core's broadcast invalidations to take effect?
  bool (*completes_broadcasts)(const Instruction&, std::span<const std::uint8_t>, unsigned mode);
  const LinuxAbi& linux_abi;
  // In bytes, as GCC aligns them.
  unsigned function_alignment;

  // Throws std::invalid_argument.
  static const Target& named(std::string_view name);
};

}  // namespace pinfold::plugin
