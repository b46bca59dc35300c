// SPDX-License-Identifier: MIT
#pragma once

#include "hw/instruction.h"
#include "hw/profile.h"

namespace pinfold {

// What one instruction asks of a core, whatever is around it. Times are in cycles.
struct Cost {
  enum class Unit : std::uint8_t { None, Integer, Multiplier, Vector };
  enum class Drains : std::uint8_t { Nothing, Instructions, Stores };

  Unit unit = Unit::Integer;
  // From its operands to its result, besides a load that it makes.
  Cycles latency = 1;
  // From its address to what it loads.
  Cycles load_latency = 0;
  // From the data of a recent store to the same address, to what it loads.
  Cycles forwarding = 0;
  // For how long it keeps its unit, and a port to memory.
  Cycles unit_cycles = 1, port_cycles = 0;
  // How many units of its kind it keeps for that long.
  unsigned units = 1;
  // For how long nothing else issues, besides its own slot.
  Cycles stall = 0;
  Drains drains = Drains::Nothing;
};

Cost cost_of(const Step& step, const Profile& profile);

// An in-order core needs addresses and shifted operands this many cycles before other operands.
unsigned early_cycles(const Profile& profile);

// How many cycles before the instruction's start it needs this source.
int lead_of(const Operand& source, const Step& step, const Profile& profile);

}  // namespace pinfold
