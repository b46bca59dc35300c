// SPDX-License-Identifier: MIT
#include "hw/issue.h"

#include <algorithm>
#include <array>

namespace pinfold {
namespace {

using enum Instruction::Kind;
using Unit = Cost::Unit;

Cycles busy_cycles(const Cost& cost) {
  return std::max(cost.unit_cycles, cost.port_cycles) + cost.stall;
}

// The instructions that an in-order core issues in one cycle.
class Group {
 public:
  explicit Group(const Profile& profile) : profile_(profile) {}

  bool admits(const Step& step, const Cost& cost) const {
    if (!open() || (profile_.issue_width > 1 && !profile_.pairs_freely && !simple(step))) {
      return false;
    }
    if (step.accesses_memory() && accesses_ == profile_.memory_ports) return false;
    const unsigned ports[] = {profile_.issue_width, profile_.integer_ports, 1,
                              profile_.vector_ports};
    const auto unit = static_cast<unsigned>(cost.unit);
    const bool has_room = step.instruction.branches() || units_[unit] + cost.units <= ports[unit];
    return busy_cycles(cost) == 1 && has_room;
  }

  void add(const Step& step, const Cost& cost) {
    ++size_;
    accesses_ += step.accesses_memory();
    units_[static_cast<unsigned>(cost.unit)] += cost.units;
    const bool alone = cost.unit == Unit::Multiplier || step.instruction.vector_bytes ||
                       std::max(step.bytes_loaded, step.bytes_stored) > 4;
    closed_ = busy_cycles(cost) > 1 || (alone && !profile_.pairs_freely);
  }

  void clear() { size_ = accesses_ = 0, units_ = {}, closed_ = false; }
  bool open() const { return !closed_ && size_ < profile_.issue_width; }
  unsigned size() const { return size_; }

 private:
  // What the Cortex-A7 can issue second: a direct branch, a move, or arithmetic on one register.
  static bool simple(const Step& step) {
    const Instruction& instruction = step.instruction;
    if (instruction.branches()) {
      return instruction.branch == Branch::Jump || instruction.branch == Branch::Call;
    }
    const auto registers = std::ranges::count_if(
        step.sources, [](const Operand& source) { return source.name != kFlags; });
    const bool plain = instruction.kind <= Move || instruction.kind == Marker;
    return plain && !step.accesses_memory() && instruction.shifted == kNoRegister && registers <= 1;
  }

  const Profile& profile_;
  unsigned size_ = 0, accesses_ = 0;
  std::array<unsigned, 4> units_{};
  bool closed_ = false;
};

// At least 1.
Cycles longest_chain(std::span<const Step> steps, std::span<const Cost> costs) {
  std::array<Cycles, kFlags + 1> ready{};
  Cycles longest = 1;
  for (unsigned i = 0; i < steps.size(); ++i) {
    Cycles start = 0;
    for (const Operand& source : steps[i].sources) {
      start = std::max(start, ready[source.name] + (source.via_memory ? costs[i].load_latency : 0));
    }
    for (const Operand& result : steps[i].results) ready[result.name] = start + costs[i].latency;
    longest = std::max(longest, start + costs[i].latency);
  }
  return longest;
}

}  // namespace

Issue issue_in_order(std::span<const Step> steps, std::span<const Cost> costs,
                     const Profile& profile) {
  Issue issue{std::vector<Ticks>(steps.size())};
  // In cycles from the block's start. Whatever comes from earlier blocks counts as long ready.
  std::array<std::int64_t, kFlags + 1> ready;
  ready.fill(-128);
  std::int64_t cycle = 0;
  Group group(profile);

  for (unsigned i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    std::int64_t operands = 0;
    for (const Operand& source : step.sources) {
      operands = std::max(operands, ready[source.name] + lead_of(source, step, profile));
    }
    if (i && (operands > cycle || !group.admits(step, costs[i]))) {
      issue.gaps[i - 1] = in_ticks(busy_cycles(costs[i - 1]));
      cycle = std::max<std::int64_t>(operands, cycle + busy_cycles(costs[i - 1]));
      group.clear();
    }
    group.add(step, costs[i]);
    for (const Operand& result : step.results) {
      const Cycles loading = result.via_memory ? costs[i].load_latency : 0;
      ready[result.name] = cycle + std::max<Cycles>(1, loading + costs[i].latency);
    }
  }

  // The next block's first instruction will often fill a group that is left open.
  const bool shared = group.open() && profile.pairs_freely && !steps.back().accesses_memory();
  issue.gaps.back() = shared ? kTicksPerCycle * group.size() / profile.issue_width
                             : in_ticks(busy_cycles(costs.back()));
  issue.least = in_ticks(cycle) + issue.gaps.back();
  return issue;
}

Issue issue_out_of_order(std::span<const Step> steps, std::span<const Cost> costs,
                         const Profile& profile) {
  enum { kSlots, kInteger, kMultiplier, kVector, kLoads, kStores, kShifts, kBranches, kResources };
  const unsigned half = (profile.integer_ports + 1) / 2;
  const unsigned ports[kResources] = {
      profile.issue_width,  profile.integer_ports, 1,    profile.vector_ports,
      profile.memory_ports, profile.store_ports,   half, half};
  std::array<Ticks, kResources> used{};
  Ticks slots = 0;

  for (unsigned i = 0; i < steps.size(); ++i) {
    const Cost& cost = costs[i];
    if (steps[i].instruction.branches()) used[kBranches] += kTicksPerCycle;
    if (steps[i].instruction.kind == Shift) used[kShifts] += kTicksPerCycle;
    if (!slots_of(steps, i)) continue;
    ++slots;
    used[kSlots] += kTicksPerCycle;
    if (cost.unit != Unit::None)
      used[static_cast<unsigned>(cost.unit)] += in_ticks(cost.units * cost.unit_cycles);
    if (steps[i].bytes_loaded) used[kLoads] += in_ticks(cost.port_cycles);
    if (steps[i].bytes_stored) used[kStores] += in_ticks(cost.port_cycles);
  }

  Ticks busiest = 0;
  for (unsigned each = 0; each < kResources; ++each) {
    busiest = std::max(busiest, used[each] / ports[each]);
  }

  Issue issue{std::vector<Ticks>(steps.size())};
  // An instruction is given its unit before it is ready, and may then find that one busy. The
  // chance grows with the square of how busy the units are while the block's longest chain runs.
  const Ticks working = used[kInteger] / profile.integer_ports;
  const Ticks lasting = std::max(busiest, in_ticks(longest_chain(steps, costs)));
  issue.conflict =
      kTicksPerCycle * profile.port_conflicts * working / lasting * working / lasting / 100;

  // A unit is idle while that goes on, so about half of each wait is lost throughput too.
  busiest = std::max(busiest, working + working * issue.conflict / (2 * kTicksPerCycle));

  Ticks before = 0;
  for (unsigned i = 0; i < steps.size(); ++i) {
    const Ticks after = before + slots_of(steps, i);
    if (after > before) issue.gaps[i] = busiest * after / slots - busiest * before / slots;
    if (steps[i].instruction.kind == String) {
      const unsigned bytes = std::max(steps[i].bytes_loaded, steps[i].bytes_stored);
      issue.gaps[i] = std::max<Ticks>(1, kTicksPerCycle * bytes / profile.string_bytes);
      // Each later turn is a block of its own.
      if (i) issue.gaps[i] += in_ticks(profile.cycles.string_start);
    }
    issue.least += issue.gaps[i] + in_ticks(costs[i].stall);
    before = after;
  }
  return issue;
}

unsigned slots_of(std::span<const Step> steps, unsigned index) {
  const Instruction& instruction = steps[index].instruction;
  if (instruction.kind == String) return 0;
  if (!instruction.fuses || index == 0) return 1;

  const Step& before = steps[index - 1];
  return before.instruction.kind != Plain || before.bytes_stored ||
         !std::ranges::count(before.results, kFlags, &Operand::name);
}

}  // namespace pinfold
