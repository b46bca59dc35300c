// SPDX-License-Identifier: MIT
#include "shape.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Transforms/Scalar/SCCP.h>

#include "report.h"

namespace shreds {
namespace {

// An intrinsic with one of these in its name does arithmetic, compares or counts.
constexpr StringLiteral kComputing[] = {
    "add",    "sub",  "mul",   "div",     "fma",  "mad",        "mla",
    "dot",    "sad",  "abd",   "avg",     "aes",  "sha1",       "sha256",
    "sha512", "crc",  "sqrt",  "rcp",     "recp", "cmp",        "test",
    "ctlz",   "cttz", "ctpop", "fpclass", "xor",  "objectsize", "llvm.is.constant"};

bool computes(const Function &intrinsic) {
  StringRef name = Intrinsic::getBaseName(intrinsic.getIntrinsicID());
  return any_of(kComputing, [&](StringRef word) { return name.contains(word); });
}

}  // namespace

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

void at_scopes(Function &function, function_ref<Value *(IRBuilder<> &)> save,
               function_ref<void(IRBuilder<> &, Value *)> restore, Value *unknown) {
  DenseMap<Value *, Value *> saved;
  std::function<Value *(Value *)> saved_with = [&](Value *stack) -> Value * {
    if (Value *known = saved.lookup(stack)) return known;
    if (auto *phi = dyn_cast<PHINode>(stack)) {
      PHINode *made = PHINode::Create(phi->getType(), phi->getNumIncomingValues(), "", phi);
      saved[stack] = made;
      for (Use &use : phi->incoming_values()) {
        made->addIncoming(saved_with(use), phi->getIncomingBlock(use));
      }
      return made;
    }
    if (!is_call_of(stack, "llvm.stacksave.p0")) return unknown;
    IRBuilder<> at(cast<Instruction>(stack));
    return saved[stack] = save(at);
  };
  for (CallBase *end : calls_in(function, kStackRestore)) {
    Value *value = saved_with(end->getArgOperand(0));
    IRBuilder<> at(end);
    restore(at, value);
  }
}

void copy_parameters(Function &function) {
  for (Argument &parameter : function.args()) {
    Type *type = parameter.getParamByValType();
    if (!type) continue;
    AllocaInst *own = new_local(function, type);
    own->setAlignment(std::max(own->getAlign(), parameter.getParamAlign().valueOrOne()));
    parameter.replaceAllUsesWith(own);
    IRBuilder<>(own->getNextNode())
        .CreateMemCpy(own, own->getAlign(), &parameter, {}, bytes_of(*own));
    parameter.removeAttr(Attribute::ByVal);
    parameter.removeAttr(Attribute::Alignment);
  }
}

void pass_by_address(CallBase &call) {
  for (unsigned index = 0; index < call.getFunctionType()->getNumParams(); index++) {
    if (!call.getAttributes().hasParamAttr(index, Attribute::ByVal)) continue;
    call.removeParamAttr(index, Attribute::ByVal);
    call.removeParamAttr(index, Attribute::Alignment);
  }
}

bool conserves(const Instruction &user, unsigned operand) {
  if (auto *call = dyn_cast<CallBase>(&user)) {
    if (!call->isArgOperand(&user.getOperandUse(operand))) return false;
    if (auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand())) {
      return StringRef(assembly->getAsmString()).trim().empty();
    }
    return isa<IntrinsicInst>(call) && !user.getOperand(operand)->getType()->isPointerTy() &&
           !computes(*callee_of(call));
  }
  switch (user.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::UDiv:
    case Instruction::SDiv:
    case Instruction::URem:
    case Instruction::SRem:
    case Instruction::Xor:
    case Instruction::FAdd:
    case Instruction::FSub:
    case Instruction::FMul:
    case Instruction::FDiv:
    case Instruction::FRem:
    case Instruction::ICmp:
    case Instruction::FCmp:
    case Instruction::GetElementPtr:
    case Instruction::Alloca:
    // These give what is in memory.
    case Instruction::Load:
    case Instruction::AtomicRMW:
    case Instruction::AtomicCmpXchg: return false;
    case Instruction::Select: return operand > 0;
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr:
    case Instruction::ExtractElement: return operand == 0;
    case Instruction::InsertElement: return operand < 2;
    default: return !user.getType()->isVoidTy();
  }
}

bool derives(const Instruction &user, unsigned operand) {
  if (!user.getType()->isPointerTy()) return false;
  if (isa<SelectInst>(user)) return operand > 0;
  if (isa<GetElementPtrInst>(user) || is_call_of(&user, "shred_wiped")) return operand == 0;
  return isa<PHINode, FreezeInst, BitCastInst>(user);
}

}  // namespace shreds
