// SPDX-License-Identifier: MIT
#include "placement.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/CallGraph.h>

namespace shreds {
namespace {

// How often each is called, by LLVM's guesses at branches. Callers come before their callees, so a
// recursion counts only once.
MapVector<Function *, double> estimate_calls(Module &module) {
  MapVector<Function *, double> calls;
  CallGraph graph(module);
  for (CallGraphNode *node : ReversePostOrderTraversal(&graph)) {
    if (node->getFunction() && is_inside(*node->getFunction())) calls[node->getFunction()] = 1;
  }
  for (auto &[function, own] : calls) {
    DominatorTree dominators(*function);
    LoopInfo loops(dominators);
    BranchProbabilityInfo odds(*function, loops);
    BlockFrequencyInfo runs(*function, odds, loops);
    double for_each_run = own / runs.getEntryFreq().getFrequency();
    for (Instruction &each : instructions(*function)) {
      auto callee = calls.find(callee_of(&each));
      if (callee == calls.end()) continue;
      callee->second += for_each_run * runs.getBlockFreq(each.getParent()).getFrequency();
    }
  }
  return calls;
}

}  // namespace

void place_by_heat(Module &module) {
  auto calls = estimate_calls(module).takeVector();
  sort(calls, [](auto &a, auto &b) {
    return std::pair(a.second, a.first->getName()) > std::pair(b.second, b.first->getName());
  });
  for (Function *function : make_first_range(calls)) {
    function->removeFromParent();
    module.getFunctionList().push_back(function);
  }
}

}  // namespace shreds
