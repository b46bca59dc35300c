// SPDX-License-Identifier: MIT
#include "harden.h"

#include "copies.h"
#include "library.h"

namespace shreds {
namespace {

constexpr StringLiteral kLateCallees[] = {"__shred_copy", "__shred_fill", "__shred_returns_rightly",
                                          "__shred_bad_return"};
// Longer copies and fills are calls.
constexpr uint64_t kMaxInlineBytes = 64;
// Half of the guard below a secure stack.
constexpr uint64_t kMaxUnprobedBytes = 128 << 10;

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

// LLVM can do this for x86, but not for 32-bit ARM.
void probe_large_frame(Function &function) {
  uint64_t bytes = 0;
  for (Instruction &each : instructions(function)) {
    auto *local = dyn_cast<AllocaInst>(&each);
    if (!local) continue;
    bytes += local->isStaticAlloca() ? bytes_of(*local) : kMaxUnprobedBytes + 1;
  }
  if (bytes > kMaxUnprobedBytes) function.addFnAttr("probe-stack", "inline-asm");
}

// Whether it is sure to leave a value in a vector register: it calls nothing, uses none itself, and
// gets the optimising register allocator.
bool spares_vector_registers(Function &function) {
  StringRef features = function.getFnAttribute("target-features").getValueAsString();
  auto is_scalar = [](Value *each) {
    return !each->getType()->isVectorTy() && !each->getType()->isFloatingPointTy();
  };
  return !function.hasOptNone() && (features.contains("+fp64") || features.contains("+sse2")) &&
         all_of(instructions(function), [&](Instruction &each) {
           return is_scalar(&each) && all_of(each.operand_values(), is_scalar) &&
                  (!isa<CallBase>(each) || isa<IntrinsicInst>(each));
         });
}

void stop_if(Value *is_wrong, ReturnInst &end) {
  IRBuilder<> at(SplitBlockAndInsertIfThen(is_wrong, &end, true));
  call_runtime(at, "__shred_bad_return", place_text(at, end));
}

// Exact, and a quarter of the cost: the frame record must be what it was at the start.
void compare_records(Function &function) {
  IRBuilder<> at(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  unsigned bits = 2 * size_type(*function.getParent())->getBitWidth();
  Type *kept_type = bits == 64 ? at.getDoubleTy() : FixedVectorType::get(at.getInt64Ty(), 2);
  auto *hold = InlineAsm::get(FunctionType::get(kept_type, kept_type, false), "",
                              bits == 64 ? "=w,0" : "=x,0", true);
  auto record = [&](Type *type) {
    Value *frame = at.CreateIntrinsic(Intrinsic::frameaddress, at.getPtrTy(), at.getInt32(0));
    return at.CreateAlignedLoad(type, frame, Align(bits / 16), true);
  };

  Value *kept = at.CreateCall(hold, record(kept_type));
  for (ReturnInst *end : returns_of(function)) {
    at.SetInsertPoint(end);
    Value *before = at.CreateBitCast(at.CreateCall(hold, kept), at.getIntNTy(bits));
    Value *changed = at.CreateICmpNE(before, record(before->getType()));
    stop_if(changed, *end);
  }
}

void check_returns(Function &function) {
  function.addFnAttr("disable-tail-calls", "true");
  function.addFnAttr("frame-pointer", "all");
  // Nothing can change between its call and its return.
  if (function.onlyReadsMemory()) return;
  if (spares_vector_registers(function)) return compare_records(function);

  for (ReturnInst *end : returns_of(function)) {
    // A variable that is made late has the epilogue start from the frame pointer. So the record
    // that is checked is the one that it uses, even if a callee has restored a false pointer.
    IRBuilder<> at(&SplitBlock(end->getParent(), end)->front());
    auto *use =
        InlineAsm::get(FunctionType::get(at.getVoidTy(), at.getPtrTy(), false), "", "r", true);
    at.CreateCall(use, at.CreateAlloca(at.getInt8Ty(), at.getInt32(0)));

    Value *record = at.CreateIntrinsic(Intrinsic::frameaddress, at.getPtrTy(), at.getInt32(0));
    Value *is_right = call_runtime(at, "__shred_returns_rightly", {record, &function});
    stop_if(at.CreateNot(is_right), *end);
  }
}

}  // namespace

void keep_runtime(Module &module) {
  for (StringRef name : kLateCallees) appendToCompilerUsed(module, library_function(module, name));
}

void harden(Module &module, Report &report) {
  Function *check = library_function(module, "__shred_returns_rightly");
  for (Function &function : module) {
    if (!is_inside(function) || &function == check) continue;
    for (Instruction &each : instructions(function)) {
      auto *call = dyn_cast<CallBase>(&each);
      if (isa<IndirectBrInst>(each) || (call && call->isIndirectCall())) {
        report.error(&each, "the optimiser has left an indirect branch in " + quoted(function));
      }
    }
    avoid_libraries(function);
    if (Triple(module.getTargetTriple()).isX86()) probe_large_frame(function);
    if (!is_baseline()) check_returns(function);
  }
  removeFromUsedLists(module, [](Constant *each) {
    return is_contained(kLateCallees, library_name(dyn_cast<Function>(each)));
  });
}

}  // namespace shreds
