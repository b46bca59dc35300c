// SPDX-License-Identifier: MIT
#include "shape.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Transforms/Scalar/SCCP.h>

#include "report.h"

namespace shreds {

void promote(Function &function) {
  DominatorTree dominators(function);
  for (;;) {
    std::vector<AllocaInst *> scalars;
    for (Instruction &each : function.getEntryBlock()) {
      auto *local = dyn_cast<AllocaInst>(&each);
      if (local && !local->hasMetadata(kSensitive) && isAllocaPromotable(local)) {
        scalars.push_back(local);
      }
    }
    if (scalars.empty()) return;
    PromoteMemToReg(scalars, dominators);
  }
}

void demote(Function &function) {
  std::vector<Instruction *> crossing, phis;
  for (Instruction &each : instructions(function)) {
    auto *local = dyn_cast<AllocaInst>(&each);
    if (local && local->isStaticAlloca()) continue;
    if (any_of(each.users(), [&](User *user) {
          return isa<PHINode>(user) || cast<Instruction>(user)->getParent() != each.getParent();
        })) {
      crossing.push_back(&each);
    }
    if (isa<PHINode>(each)) phis.push_back(&each);
  }
  for (Instruction *each : crossing) DemoteRegToStack(*each);
  for (Instruction *each : phis) DemotePHIToStack(cast<PHINode>(each));
}

void fold(Function &function) {
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return TargetLibraryAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });

  removeUnreachableBlocks(function);
  promote(function);
  SCCPPass().run(function, analyses);
  for (BasicBlock &block : function) ConstantFoldTerminator(&block, true);
  removeUnreachableBlocks(function);
  for (BasicBlock &block : function) {
    SimplifyInstructionsInBlock(&block);
    SmallVector<WeakVH> phis(make_pointer_range(block.phis()));
    for (Value *phi : phis) {
      if (phi) RecursivelyDeleteDeadPHINode(cast<PHINode>(phi));
    }
  }
}

void confine_jumps(Function &function) {
  IntegerType *number = size_type(*function.getParent());
  std::vector<IndirectBrInst *> jumps;
  DenseMap<BasicBlock *, ConstantInt *> labels;
  for (BasicBlock &block : function) {
    if (auto *jump = dyn_cast<IndirectBrInst>(block.getTerminator())) jumps.push_back(jump);
  }
  for (IndirectBrInst *jump : jumps) {
    for (BasicBlock *label : jump->successors()) {
      if (labels.count(label)) continue;
      ConstantInt *value = ConstantInt::get(number, labels.size() + 1);
      labels[label] = value;
      if (BlockAddress *address = BlockAddress::lookup(label)) {
        address->replaceAllUsesWith(ConstantExpr::getIntToPtr(value, address->getType()));
        address->destroyConstant();
      }
    }

    IRBuilder<> stray(BasicBlock::Create(function.getContext(), "", &function)), at(jump);
    call(stray, "__shred_bad_jump", {place_text(stray, *jump)});
    stray.CreateUnreachable();
    SwitchInst *choice =
        at.CreateSwitch(at.CreatePtrToInt(jump->getAddress(), number), stray.GetInsertBlock());
    for (BasicBlock *label : jump->successors()) {
      if (choice->findCaseDest(label)) {
        label->removePredecessor(jump->getParent(), true);
      } else {
        choice->addCase(labels[label], label);
      }
    }
    jump->eraseFromParent();
  }
}

bool conserves(const Instruction &user, unsigned operand) {
  if (user.getType()->isPointerTy()) return false;
  if (auto *intrinsic = dyn_cast<IntrinsicInst>(&user)) {
    return operand == 0 &&
           is_contained({Intrinsic::bswap, Intrinsic::expect},
                        Intrinsic::IndependentIntrinsics(intrinsic->getIntrinsicID()));
  }
  if (isa<SelectInst>(user)) return operand > 0;
  if (isa<ExtractElementInst>(user)) return operand == 0;
  if (isa<InsertElementInst>(user)) return operand < 2;
  if (isa<CastInst>(user)) return !isa<PtrToIntInst>(user);
  return isa<PHINode, FreezeInst, ExtractValueInst, InsertValueInst, ShuffleVectorInst>(user);
}

bool derives(const Instruction &user, unsigned operand) {
  if (!user.getType()->isPointerTy()) return false;
  if (isa<SelectInst>(user)) return operand > 0;
  if (isa<GetElementPtrInst>(user) || is_call_of(&user, "shred_wiped")) return operand == 0;
  return isa<PHINode, FreezeInst, BitCastInst>(user);
}

}  // namespace shreds
