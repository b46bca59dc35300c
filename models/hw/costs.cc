// SPDX-License-Identifier: MIT
#include "hw/costs.h"

#include <algorithm>

namespace pinfold {
namespace {

using enum Instruction::Kind;
using Unit = Cost::Unit;
using Drains = Cost::Drains;

constexpr unsigned kWordBytes = 4;
// The x87, SSE and AVX registers and XSAVE's header, which QEMU moves without showing addresses.
constexpr unsigned kStateBytes = 832;

Cycles passes(unsigned bytes, unsigned width) { return (bytes + width - 1) / width; }

bool any_vector(std::span<const Operand> operands) {
  return std::ranges::any_of(operands, is_vector, &Operand::name);
}

Cost cost_of_kind(Instruction::Kind kind, const Profile& profile) {
  const auto& latency = profile.latency;
  const auto& cycles = profile.cycles;
  auto on = [](Unit unit, Cycles result, Cycles more = 0) {
    return Cost{.unit = unit, .latency = result, .unit_cycles = 1 + more};
  };
  auto stalls = [](Cycles stall, Drains drains = Drains::Nothing) {
    return Cost{.stall = stall, .drains = drains};
  };

  switch (kind) {
    case Plain:
    case Shift:
    case Marker: return {};
    case Nothing:
    case String: return on(Unit::None, 0);
    case Move: return profile.renames_moves ? on(Unit::None, 0) : Cost{};
    case Shifted:
      return profile.window ? on(Unit::Integer, latency.shifted, latency.shifted - 1) : Cost{};
    case Multiply: return on(Unit::Multiplier, latency.multiply, cycles.multiply);
    case Divide: return on(Unit::Multiplier, latency.divide, cycles.divide);
    case Vector: return on(Unit::Vector, latency.vector);
    case Lookup: return on(Unit::Vector, latency.lookup, cycles.lookup);
    case Floating: return on(Unit::Vector, latency.floating, cycles.floating);
    case FloatingMultiply: return on(Unit::Vector, latency.floating_multiply, cycles.floating);
    case MultiplyThenAdd:
      return on(Unit::Vector, latency.floating_multiply + latency.floating, cycles.floating);
    case FloatingDivide:
      return on(Unit::Multiplier, latency.floating_divide, cycles.floating_divide);
    case Crypto: return on(Unit::Vector, latency.crypto, 1);
    case CacheMaintenance: return stalls(cycles.cache_maintenance);
    case RightsRead: return stalls(cycles.rights_read);
    case ClockRead: return stalls(cycles.clock_read);
    case Pause: return stalls(cycles.pause);
    case Microcoded: return stalls(cycles.system_write);
    case StateTransfer: return stalls(passes(kStateBytes, profile.words_per_cycle * kWordBytes));
    case SystemWrite: return stalls(cycles.system_write, Drains::Instructions);
    case ExceptionReturn: return stalls(cycles.exception_return, Drains::Instructions);
    case SystemReturn: return stalls(cycles.system_return, Drains::Instructions);
    case LoadBarrier: return stalls(cycles.load_barrier, Drains::Instructions);
    case InstructionBarrier: return stalls(cycles.instruction_barrier, Drains::Instructions);
    case MemoryBarrier: return stalls(cycles.memory_barrier, Drains::Stores);
    case CompletionBarrier: return stalls(cycles.completion_barrier, Drains::Stores);
  }
  return {};
}

void add_memory(Cost& cost, const Step& step, const Profile& profile) {
  const bool vector = any_vector(step.results) || any_vector(step.sources);
  const unsigned width =
      std::max(profile.words_per_cycle * kWordBytes, vector ? profile.vector_bytes : 0);
  cost.port_cycles = passes(std::max(step.bytes_loaded, step.bytes_stored), width);
  // A gather makes an access for each lane.
  if (step.accesses.size() > 2) cost.port_cycles = std::max(cost.port_cycles, step.accesses.size());

  if (step.bytes_loaded) {
    const auto& latency = profile.latency;
    const auto registers = std::ranges::count(step.sources, true, &Operand::via_memory);
    const unsigned chase = any_vector(step.results) ? latency.vector_load
                           : registers > 1          ? latency.indexed_load
                                                    : latency.load;
    cost.load_latency = chase - std::min(chase - 1, early_cycles(profile));

    const bool renamed =
        profile.renames_memory && registers == 1 && !vector && step.bytes_loaded >= 4;
    const unsigned more = vector ? chase - std::min(chase, latency.load) : 0;
    cost.forwarding = renamed ? 1 : latency.forwarding + more;
  }

  // A plain load or store computes nothing, unless it combines its data with a register or flags.
  const bool has_value = std::ranges::count(step.sources, false, &Operand::via_memory);
  const bool sets_flags = std::ranges::count(step.results, kFlags, &Operand::name);
  const bool combines = step.bytes_loaded && (has_value || sets_flags);
  if (step.instruction.kind == Plain && (!combines || step.instruction.conditional)) {
    cost.unit = Unit::None;
    cost.latency = 0;
  }
}

}  // namespace

Cost cost_of(const Step& step, const Profile& profile) {
  const Instruction& instruction = step.instruction;
  Cost cost = cost_of_kind(instruction.kind, profile);

  // A table's registers go through the unit one after another.
  if (instruction.table_registers) {
    cost.latency += cost.unit_cycles * (instruction.table_registers - 1);
    cost.unit_cycles *= instruction.table_registers;
  }
  if (instruction.vector_bytes && cost.unit == Unit::Vector) {
    // The parts of a wide vector go through the units side by side.
    const unsigned parts = passes(instruction.vector_bytes, profile.vector_bytes);
    cost.units = std::min(parts, profile.vector_ports);
    cost.unit_cycles *= passes(parts, cost.units);
  }
  if (step.accesses_memory()) add_memory(cost, step, profile);
  return cost;
}

unsigned early_cycles(const Profile& profile) {
  return profile.window ? 0 : std::min(profile.latency.shifted - 1, 100u);
}

int lead_of(const Operand& source, const Step& step, const Profile& profile) {
  const Instruction& instruction = step.instruction;
  if (source.via_memory || source.name == instruction.shifted) return early_cycles(profile);

  // An accumulator is added at the end.
  const auto late = [](unsigned cycles) { return -static_cast<int>(std::min(cycles, 100u)); };
  const bool rewritten = std::ranges::count(step.results, source.name, &Operand::name);
  const bool in_a_pair = instruction.accumulator != kNoRegister && step.results.size() == 2;
  if (source.name == instruction.accumulator || (in_a_pair && rewritten)) {
    return late(profile.latency.multiply - 1);
  }
  if (instruction.kind == MultiplyThenAdd && rewritten)
    return late(profile.latency.floating_multiply);
  // A store's data, and the flags of a branch or a condition, are needed after the first stage.
  if (profile.window || profile.issue_width == 1) return 0;
  const bool condition = source.name == kFlags && instruction.conditional;
  return step.bytes_stored || condition ? late(1) : 0;
}

}  // namespace pinfold
