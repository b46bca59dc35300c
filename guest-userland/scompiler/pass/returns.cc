// SPDX-License-Identifier: MIT
// There are two checks. Until a function makes a call, it can keep a copy of its frame record in a
// vector register and compare the two. That is exact, and a third of the cost of the other one,
// which looks at the code before the return address.
#include "returns.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "copies.h"
#include "library.h"
#include "report.h"

namespace shreds {
namespace {

// Such as the runtime's reading of the stack pointer. It names no register, and so calls nothing.
bool is_plain_assembly(Instruction &step) {
  auto *assembly = dyn_cast<InlineAsm>(cast<CallBase>(step).getCalledOperand());
  return assembly && none_of(assembly->ParseConstraints(), [](InlineAsm::ConstraintInfo &each) {
           return each.Type == InlineAsm::isClobber &&
                  !is_contained({"{memory}", "{cc}", "{dirflag}", "{fpsr}", "{flags}"},
                                each.Codes[0]);
         });
}

// Whether it may push the copy out of its register, and so on to the stack.
bool disturbs_vectors(Instruction &step) {
  auto is_scalar = [](Value *each) {
    return !each->getType()->isVectorTy() && !each->getType()->isFloatingPointTy();
  };
  return !is_scalar(&step) || !all_of(step.operand_values(), is_scalar) ||
         (isa<CallBase>(step) && !isa<IntrinsicInst>(step) && !is_plain_assembly(step));
}

bool can_keep_copy(Function &function) {
  StringRef features = function.getFnAttribute("target-features").getValueAsString();
  // The register allocator of -O0 spills everything.
  return !function.hasOptNone() && (features.contains("+fp64") || features.contains("+sse2"));
}

// On ARM, which is short of registers. LLVM would set one up anyway for the other functions.
bool can_do_without_frame_pointer(Function &leaf) {
  return Triple(leaf.getParent()->getTargetTriple()).isARM() && !leaf.isVarArg() &&
         !leaf.hasFnAttribute("frame-pointer") &&
         none_of(instructions(leaf), [](Instruction &each) {
           auto *local = dyn_cast<AllocaInst>(&each);
           return local ? !local->isStaticAlloca() || local->getAlign() > 8
                        : is_call_of(&each, "llvm.frameaddress.p0");
         });
}

Value *frame_pointer(IRBuilder<> &at) {
  return at.CreateIntrinsic(Intrinsic::frameaddress, at.getPtrTy(), at.getInt32(0));
}

class Returns {
 public:
  explicit Returns(Function &function)
      : function_(function), bits_(2 * size_type(*function.getParent())->getBitWidth()) {}

  void run() {
    std::vector<ReturnInst *> ends = returns_of(function_);
    std::vector<BasicBlock *> disturbing;
    df_iterator_default_set<BasicBlock *> closed;
    for (BasicBlock &block : function_) {
      if (can_keep_copy(function_) && none_of(block, disturbs_vectors)) continue;
      disturbing.push_back(&block);
      closed.insert(&block);
    }
    SmallPtrSet<BasicBlock *, 16> quiet;
    for (BasicBlock *block : depth_first_ext(&function_, closed)) quiet.insert(block);
    is_frameless_ = disturbing.empty() && can_do_without_frame_pointer(function_);
    if (!is_frameless_) function_.addFnAttr("frame-pointer", "all");
    if (none_of(ends, [&](ReturnInst *end) { return quiet.count(end->getParent()); })) {
      for (ReturnInst *end : ends) check_call(*end);
      return;
    }

    // On each path, the copy and whether it is still there.
    IRBuilder<> at(&*function_.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    if (is_frameless_) {
      // So that the prologue still pushes a record, first of all.
      at.CreateCall(
          InlineAsm::get(FunctionType::get(at.getVoidTy(), false), "", "~{r11},~{lr}", true));
    }
    SSAUpdater copy, is_kept;
    copy.Initialize(copy_type(at), "");
    is_kept.Initialize(at.getInt1Ty(), "");
    copy.AddAvailableValue(at.GetInsertBlock(), hold(at, record(at, copy_type(at))));
    is_kept.AddAvailableValue(at.GetInsertBlock(), at.getTrue());
    for (BasicBlock *block : disturbing) {
      // Defined after the block's calls. A constant might be made before them, and undef might be
      // replaced by the copy itself. Either would have the copy's register spilled.
      IRBuilder<> last(block->getTerminator());
      if (!succ_empty(block)) copy.AddAvailableValue(block, any_value(last));
      is_kept.AddAvailableValue(block, at.getFalse());
    }

    std::vector<std::tuple<ReturnInst *, Value *, Value *>> states;
    for (ReturnInst *end : ends) {
      BasicBlock *block = end->getParent();
      if (!quiet.count(block))
        states.emplace_back(end, nullptr, at.getFalse());
      else
        states.emplace_back(end, copy.GetValueAtEndOfBlock(block),
                            is_kept.GetValueAtEndOfBlock(block));
    }
    for (auto [end, kept, is_there] : states) {
      if (auto *known = dyn_cast<ConstantInt>(is_there)) {
        known->isOne() ? compare(kept, *end) : check_call(*end);
        continue;
      }
      Instruction *with, *without;
      SplitBlockAndInsertIfThenElse(is_there, end, &with, &without);
      compare(kept, *with);
      check_call(*without);
    }
  }

 private:
  Type *copy_type(IRBuilder<> &at) const {
    return bits_ == 64 ? at.getDoubleTy() : FixedVectorType::get(at.getInt64Ty(), 2);
  }

  Value *record(IRBuilder<> &at, Type *type) const {
    Value *place =
        is_frameless_
            ? at.CreateConstGEP1_32(at.getInt8Ty(),
                                    at.CreateIntrinsic(Intrinsic::sponentry, at.getPtrTy(), {}), -8)
            : frame_pointer(at);
    return at.CreateAlignedLoad(type, place, Align(bits_ / 16), true);
  }

  // Forces the value into a vector register.
  Value *hold(IRBuilder<> &at, Value *value) const {
    auto *type = FunctionType::get(value->getType(), value->getType(), false);
    return at.CreateCall(InlineAsm::get(type, "", bits_ == 64 ? "=w,0" : "=x,0", true), value);
  }

  Value *any_value(IRBuilder<> &at) const {
    auto *type = FunctionType::get(copy_type(at), false);
    return at.CreateCall(InlineAsm::get(type, "", bits_ == 64 ? "=w" : "=x", true));
  }

  void compare(Value *copy, Instruction &end) const {
    IRBuilder<> at(&end);
    Value *before = at.CreateBitCast(hold(at, copy), at.getIntNTy(bits_));
    Value *changed = at.CreateICmpNE(before, record(at, before->getType()));
    at.SetInsertPoint(SplitBlockAndInsertIfThen(changed, &end, true));
    call_runtime(at, "__shred_bad_return", place_text(at, end));
  }

  void check_call(Instruction &end) const {
    // A variable that is made late has the epilogue start from the frame pointer. So the record
    // that is checked is the one that it uses, even if a callee has restored a false pointer.
    SplitBlock(end.getParent(), &end);
    IRBuilder<> at(&end);
    auto *use =
        InlineAsm::get(FunctionType::get(at.getVoidTy(), at.getPtrTy(), false), "", "r", true);
    at.CreateCall(use, at.CreateAlloca(at.getInt8Ty(), at.getInt32(0)));

    InlineFunctionInfo unused;
    InlineFunction(*call_runtime(at, "__shred_check_return",
                                 {frame_pointer(at), &function_, place_text(at, end)}),
                   unused);
  }

  Function &function_;
  // Of a frame record: the caller's frame pointer, and the return address.
  unsigned bits_;
  bool is_frameless_ = false;
};

}  // namespace

void check_returns(Function &function) {
  function.addFnAttr("disable-tail-calls", "true");
  if (function.onlyReadsMemory()) {
    // Nothing can change between its call and its return. Its callees expect a frame pointer.
    function.addFnAttr("frame-pointer", "all");
  } else {
    Returns(function).run();
  }
}

}  // namespace shreds
