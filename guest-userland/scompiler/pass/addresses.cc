// SPDX-License-Identifier: MIT
#include "addresses.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Scalar/SimpleLoopUnswitch.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "library.h"

namespace shreds {
namespace {

// Unswitching as at -O3, but only for loops with checks, so that no other code differs for it.
struct LoopVersions : PassInfoMixin<LoopVersions> {
  PreservedAnalyses run(Loop &loop, LoopAnalysisManager &manager,
                        LoopStandardAnalysisResults &results, LPMUpdater &updater) {
    auto has_check = [](BasicBlock *block) {
      return any_of(*block, [](Instruction &each) {
        return is_contained(kSlowPaths, library_name(callee_of(&each)));
      });
    };
    if (!loop.isInnermost() || none_of(loop.blocks(), has_check)) return PreservedAnalyses::all();
    return SimpleLoopUnswitchPass(/*NonTrivial=*/true).run(loop, manager, results, updater);
  }
};

}  // namespace

struct Addresses::Analyses {
  explicit Analyses(Function &function)
      : target(Triple(function.getParent()->getTargetTriple())),
        library(target),
        assumptions(function),
        dominators(function),
        loops(dominators),
        evolution(function, library, assumptions, dominators, loops) {}

  TargetLibraryInfoImpl target;
  TargetLibraryInfo library;
  AssumptionCache assumptions;
  DominatorTree dominators;
  LoopInfo loops;
  ScalarEvolution evolution;
};

Addresses::Addresses() = default;
Addresses::~Addresses() = default;

Addresses::Analyses &Addresses::analyses_of(Instruction &step) {
  std::unique_ptr<Analyses> &found = analyses_[step.getFunction()];
  if (!found) found = std::make_unique<Analyses>(*step.getFunction());
  return *found;
}

bool Addresses::puts_back(Instruction &store, Value *load) {
  auto *from = dyn_cast<LoadInst>(load);
  if (!isa<StoreInst>(store) || !from || from->getParent() != store.getParent() ||
      from->getType() != getLoadStoreType(&store)) {
    return false;
  }
  // Only a call could give the place to something else.
  auto between = make_range(from->getIterator(), store.getIterator());
  if (any_of(between, [](Instruction &each) { return isa<CallBase, AllocaInst>(each); })) {
    return false;
  }
  ScalarEvolution &evolution = analyses_of(store).evolution;
  return evolution.getSCEV(from->getPointerOperand()) ==
         evolution.getSCEV(getLoadStorePointerOperand(&store));
}

Value *Addresses::ask_before_loop(Instruction &access, Value *address) {
  ScalarEvolution &evolution = analyses_of(access).evolution;
  Loop *loop = analyses_of(access).loops.getLoopFor(access.getParent());
  BasicBlock *before = loop ? loop->getLoopPredecessor() : nullptr;
  if (!before || !isa<BranchInst>(before->getTerminator())) return nullptr;

  auto *walk = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(address));
  if (!walk || walk->getLoop() != loop) return nullptr;
  auto *stride = dyn_cast<SCEVConstant>(walk->getStepRecurrence(evolution));
  const SCEV *steps = evolution.getSymbolicMaxBackedgeTakenCount(loop);
  IntegerType *word = size_type(*access.getModule());
  if (!stride || stride->isZero() || isa<SCEVCouldNotCompute>(steps) ||
      steps->getType()->getIntegerBitWidth() > word->getBitWidth()) {
    return nullptr;
  }

  steps = evolution.getNoopOrZeroExtend(steps, word);
  Instruction *place = before->getTerminator();
  SCEVExpander expander(evolution, access.getDataLayout(), "", /*PreserveLCSSA=*/false);
  if (!expander.isSafeToExpandAt(walk->getStart(), place) ||
      !expander.isSafeToExpandAt(steps, place)) {
    return nullptr;
  }
  // The program may never use a value that is poison, but the runtime branches on these.
  IRBuilder<> at(place);
  Value *first = at.CreateFreeze(expander.expandCodeFor(walk->getStart(), nullptr, place));
  Value *count = at.CreateFreeze(expander.expandCodeFor(steps, word, place));
  return call_runtime(at, "__shred_walk_stays_in_pool", {first, stride->getValue(), count});
}

void register_loop_versions(PassBuilder &builder) {
  builder.registerLateLoopOptimizationsEPCallback(
      [](LoopPassManager &passes, OptimizationLevel) { passes.addPass(LoopVersions()); });
}

}  // namespace shreds
