// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <string>

#include "hw/profile.h"
#include "hw/types.h"

namespace pinfold::plugin {

// -plugin libpinfold.so,report=FILE,settings=FILE,quantum=CYCLES, and then table.key=N for each
// constant of the profile. Init gets the settings in place of those in the guest's own file.
//
// leaks=FILE switches the stale-entry checker on, and with hunts=1 it widens the windows of races.
// functions=FILE asks for an explanation of the region whose name is in explain=HEX, or else of the
// whole program. Both need the kernel's System.map in symbols=FILE.
// borders=FILE says where the region "between" begins and ends: see Borders.
// trace=FILE takes the driver's events. With copies=1, see make_copies().
struct Options {
  std::string report, settings;
  std::string leaks, symbols, functions, explain;
  bool hunts = false, copies = false;
  std::string trace, borders;
  std::uint32_t quantum_cycles;
  Profile profile;

  // Throws std::invalid_argument.
  static Options parse(std::span<char*> arguments);
};

}  // namespace pinfold::plugin
