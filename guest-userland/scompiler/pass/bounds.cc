// SPDX-License-Identifier: MIT
#include "bounds.h"

#include <llvm/Support/KnownBits.h>

namespace shreds {
namespace {

// By its bits alone. Flags such as nsw only say what a valid program does.
ConstantRange range_of(const Value *index, unsigned bits, const DataLayout &layout) {
  KnownBits known = computeKnownBits(index, layout, 0, nullptr, nullptr, nullptr, false);
  return ConstantRange::fromKnownBits(known, true).sextOrTrunc(bits);
}

uint64_t size_of_variable(const Value *value, const DataLayout &layout) {
  if (auto *local = dyn_cast<AllocaInst>(value)) {
    return isa<ConstantInt>(local->getArraySize()) ? bytes_of(*local) : 0;
  }
  auto *global = dyn_cast<GlobalVariable>(value);
  if (!global || !global->hasDefinitiveInitializer()) return 0;
  return layout.getTypeAllocSize(global->getValueType());
}

}  // namespace

const Value *variable_around(const Value *address, uint64_t bytes, const DataLayout &layout) {
  unsigned bits = layout.getPointerSizeInBits();
  ConstantRange offset(APInt(bits, 0));
  while (auto *step = dyn_cast<GEPOperator>(address)) {
    MapVector<Value *, APInt> strides;
    APInt constant(bits, 0);
    if (!step->collectOffset(layout, bits, strides, constant)) return nullptr;
    offset = offset.add(constant);
    for (auto &[index, stride] : strides) {
      offset = offset.add(range_of(index, bits, layout).multiply(stride));
    }
    address = step->getPointerOperand();
  }
  uint64_t size = size_of_variable(address, layout);
  return bytes <= size && size && offset.getUnsignedMax().ule(size - bytes) ? address : nullptr;
}

}  // namespace shreds
