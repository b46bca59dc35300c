// SPDX-License-Identifier: MIT
#include "hw/block.h"

namespace pinfold {
namespace {

unsigned extra_cycles(Instruction::Kind kind, const Profile& profile) {
  const auto& cycles = profile.cycles;
  switch (kind) {
    using enum Instruction::Kind;
    case Plain:
    case Branch:
    case Marker: return 0;
    case Multiply: return cycles.multiply;
    case Divide: return cycles.divide;
    case Floating: return cycles.floating;
    case FloatingDivide: return cycles.floating_divide;
    case IndirectBranch: return cycles.indirect_branch;
    case ExceptionReturn: return cycles.exception_return;
    case SystemReturn: return cycles.system_return;
    case MemoryBarrier: return cycles.memory_barrier;
    case CompletionBarrier: return cycles.completion_barrier;
    case InstructionBarrier: return cycles.instruction_barrier;
    case CacheMaintenance: return cycles.cache_maintenance;
  }
  return 0;
}

}  // namespace

void Block::append(const Instruction& instruction, const Profile& profile) {
  using enum Instruction::Kind;
  // The path to the L1 moves two words a cycle.
  const unsigned issue_cycles = instruction.words ? (instruction.words + 1) / 2 : 1;

  end = end + instruction.bytes;
  instructions += 1;
  cycles += issue_cycles + extra_cycles(instruction.kind, profile);
  ends_in_conditional_branch =
      instruction.conditional && (instruction.kind == Branch || instruction.kind == IndirectBranch);
}

}  // namespace pinfold
