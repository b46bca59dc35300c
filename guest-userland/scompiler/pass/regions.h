// SPDX-License-Identifier: MIT
// Finds the code between each shred_enter() and its shred_exit(), and checks that they pair.
#pragma once

#include "report.h"

namespace shreds {

struct Region {
  // Outside the region, before a branch to its first block if the result is 0.
  CallBase *enter;
  Pools pools;
  // They belong to no other region, and only the first is reached from outside.
  SetVector<BasicBlock *> blocks;
  // Each is followed by a branch out.
  std::vector<CallBase *> exits;

  bool holds(const Value *value) const {
    auto *instruction = dyn_cast<Instruction>(value);
    return instruction && blocks.count(const_cast<BasicBlock *>(instruction->getParent()));
  }
};

// A block that can run both in and out of a shred is copied, so that constants decide the paths:
// an entry that failed, for one, needs no exit. Returns nothing if it reports an error.
std::vector<Region> separate_regions(Function &function, Report &report);

}  // namespace shreds
