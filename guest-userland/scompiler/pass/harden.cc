// SPDX-License-Identifier: MIT
#include "harden.h"

#include "copies.h"
#include "library.h"

namespace shreds {
namespace {

constexpr StringLiteral kLateCallees[] = {"__shred_copy", "__shred_fill", "__shred_check_return"};
// Longer copies and fills are calls.
constexpr uint64_t kMaxInlineBytes = 64;

void lower(MemIntrinsic &operation) {
  IRBuilder<> at(&operation);
  Value *to = operation.getRawDest(), *size = operation.getLength();
  auto *fill = dyn_cast<MemSetInst>(&operation);
  auto *bytes = dyn_cast<ConstantInt>(size);
  if (bytes && bytes->getZExtValue() <= kMaxInlineBytes && !isa<MemMoveInst>(operation)) {
    if (fill) {
      at.CreateMemSetInline(to, fill->getDestAlign(), fill->getValue(), size, fill->isVolatile());
    } else {
      auto &copy = cast<MemTransferInst>(operation);
      at.CreateMemCpyInline(to, copy.getDestAlign(), copy.getRawSource(), copy.getSourceAlign(),
                            size, copy.isVolatile());
    }
  } else {
    Value *from = fill ? at.CreateZExt(fill->getValue(), at.getInt32Ty()) : operation.getOperand(1);
    call_runtime(at, fill ? "__shred_fill" : "__shred_copy",
                 {to, from, at.CreateZExtOrTrunc(size, size_type(*operation.getModule()))});
  }
  operation.eraseFromParent();
}

void avoid_libraries(Function &function) {
  unsigned word = size_type(*function.getParent())->getBitWidth();
  for (Instruction *each : to_vector(make_pointer_range(instructions(function)))) {
    if (auto *operation = dyn_cast<MemIntrinsic>(each)) {
      lower(*operation);
    } else if (each->isIntDivRem() && each->getType()->isIntegerTy() &&
               each->getType()->getIntegerBitWidth() > word) {
      bool divides = is_contained({Instruction::UDiv, Instruction::SDiv},
                                  Instruction::BinaryOps(each->getOpcode()));
      (divides ? expandDivision : expandRemainder)(cast<BinaryOperator>(each));
    }
  }
}

void check_returns(Function &function) {
  function.addFnAttr("disable-tail-calls", "true");
  function.addFnAttr("frame-pointer", "all");
  // Nothing can change between its call and its return.
  if (function.onlyReadsMemory()) return;

  for (ReturnInst *end : returns_of(function)) {
    // A variable that is made late has the epilogue start from the frame pointer. So the record
    // that is checked is the one that it uses, even if a callee has restored a false pointer.
    IRBuilder<> at(&SplitBlock(end->getParent(), end)->front());
    auto *use =
        InlineAsm::get(FunctionType::get(at.getVoidTy(), at.getPtrTy(), false), "", "r", true);
    at.CreateCall(use, at.CreateAlloca(at.getInt8Ty(), at.getInt32(0)));

    Value *record = at.CreateIntrinsic(Intrinsic::frameaddress, at.getPtrTy(), at.getInt32(0));
    InlineFunctionInfo unused;
    InlineFunction(*call_runtime(at, "__shred_check_return", {record, &function}), unused);
  }
}

}  // namespace

void keep_runtime(Module &module) {
  for (StringRef name : kLateCallees) appendToCompilerUsed(module, library_function(module, name));
}

void harden(Module &module, Report &report) {
  Function *check = library_function(module, "__shred_check_return");
  for (Function &function : module) {
    if (!is_inside(function) || &function == check) continue;
    for (Instruction &each : instructions(function)) {
      auto *call = dyn_cast<CallBase>(&each);
      if (isa<IndirectBrInst>(each) || (call && call->isIndirectCall())) {
        report.error(&each, "the optimiser has left an indirect branch in " + quoted(function));
      }
    }
    avoid_libraries(function);
    check_returns(function);
  }
  removeFromUsedLists(module, [](Constant *each) {
    return is_contained(kLateCallees, library_name(dyn_cast<Function>(each)));
  });
}

}  // namespace shreds
