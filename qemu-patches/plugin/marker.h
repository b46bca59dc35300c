// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <pinfold/marker.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace pinfold::plugin {

// The operands of a <pinfold/marker.h> instruction.
struct Marker {
  std::uint64_t operation;
  std::uint64_t name_address;
  std::uint64_t name_bytes;

  using Registers = std::array<const char*, 3>;

  // Both are for a callback that may read the running core's registers.
  static Marker read(const Registers& from);
  // Nothing if it is empty, too long or not mapped.
  std::optional<std::string> name(std::size_t most = PINFOLD_NAME_MAX) const;
};

}  // namespace pinfold::plugin
