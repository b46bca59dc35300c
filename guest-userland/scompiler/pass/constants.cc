// SPDX-License-Identifier: MIT
#include "constants.h"

namespace shreds {
namespace {

// WRPKRU is 0F 01 EF, and XRSTOR is 0F AE with a 5 in the middle of the next byte.
bool spells_rights_write(const APInt &bits) {
  for (unsigned at = 0; at + 24 <= bits.getBitWidth(); at += 8) {
    const uint64_t three = bits.extractBitsAsZExtValue(24, at), modrm = three >> 16;
    if (three == 0xef010f) return true;
    if ((three & 0xffff) == 0xae0f && (modrm >> 3 & 7) == 5 && modrm < 0xc0) return true;
  }
  return false;
}

// The code generator may subtract where the program adds, or compare with the next number.
bool is_unsafe(const Value *operand) {
  if (auto *real = dyn_cast<ConstantFP>(operand)) {
    return spells_rights_write(real->getValueAPF().bitcastToAPInt());
  }
  auto *whole = dyn_cast<ConstantInt>(operand);
  if (!whole) return false;
  const APInt &value = whole->getValue();
  return any_of(std::array{value, -value, ~value, value + 1, value - 1}, spells_rights_write);
}

Value *load_of(Constant *value, Instruction *before) {
  auto *copy = new GlobalVariable(*before->getModule(), value->getType(), true,
                                  GlobalValue::PrivateLinkage, value);
  return IRBuilder<>(before).CreateLoad(value->getType(), copy, true);
}

void move_constants(Instruction &user) {
  auto *choice = dyn_cast<PHINode>(&user);
  for (Use &operand : user.operands()) {
    if (!is_unsafe(operand) || !canReplaceOperandWithVariable(&user, operand.getOperandNo())) {
      continue;
    }
    if (BasicBlock *from = choice ? choice->getIncomingBlock(operand) : nullptr) {
      // Several edges from one block must bring the same value.
      choice->setIncomingValueForBlock(from,
                                       load_of(cast<Constant>(operand), from->getTerminator()));
    } else {
      operand = load_of(cast<Constant>(operand), &user);
    }
  }
}

}  // namespace

void move_constants_out_of_code(Module &module) {
  if (!Triple(module.getTargetTriple()).isX86()) return;
  for (Function &function : module) {
    for (Instruction &each : instructions(function)) move_constants(each);
  }
}

}  // namespace shreds
