// SPDX-License-Identifier: MIT
#include "hw/block.h"

#include "hw/core.h"
#include "hw/lowering.h"

namespace pinfold {

Block::Block(Virt at, std::span<const Step> steps, const Profile& profile)
    : start(at),
      end(at),
      finish(Core::interpret),
      instructions(steps.size()),
      branch(steps.back().instruction.branch),
      conditional(branch != Branch::None && steps.back().instruction.conditional),
      leaves_exception(steps.back().instruction.kind == Instruction::Kind::ExceptionReturn) {
  for (const Step& step : steps) {
    end = end + step.instruction.bytes;
    accesses += step.accesses.size();
  }
  signature = signature_of(end);

  Lowered lowered = lower(steps, profile);
  operations = std::move(lowered.operations);
  more_ticks_if_taken = lowered.more_if_taken;
}

}  // namespace pinfold
