// SPDX-License-Identifier: MIT
#include "harden.h"

#include "floating.h"
#include "library.h"
#include "returns.h"

namespace shreds {
namespace {

constexpr StringLiteral kLateCallees[] = {"__shred_copy", "__shred_fill", "__shred_check_return",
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
      } else if (needs_libgcc(each)) {
        report.error(&each, "this operation needs a routine of libgcc, which shreds cannot call");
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
