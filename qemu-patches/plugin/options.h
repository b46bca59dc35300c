// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <string>

#include "hw/profile.h"
#include "hw/types.h"

namespace pinfold::plugin {

// -plugin libpinfold.so,report=FILE,seed=N,quantum=CYCLES, and then table.key=N for each
// constant of the profile. leaks=FILE switches the stale-entry checker on, which needs the
// kernel's System.map in symbols=FILE. With hunts=1 it also widens the windows of races.
// trace=FILE takes the driver's events.
struct Options {
  std::string report;
  std::string leaks, symbols;
  bool hunts = false;
  std::string trace;
  std::uint64_t seed;
  std::uint32_t quantum_cycles;
  Profile profile;

  // Throws std::invalid_argument.
  static Options parse(std::span<char*> arguments);
};

}  // namespace pinfold::plugin
