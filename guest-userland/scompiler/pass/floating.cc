// SPDX-License-Identifier: MIT
#include "floating.h"

#include "library.h"

namespace shreds {
namespace {

// These operations have the names of their functions. Both CPUs do fabs, copysign and sqrt.
constexpr StringLiteral kSameName[] = {
    "floor",   "ceil",  "trunc", "round", "rint", "nearbyint", "lrint", "lround", "llrint",
    "llround", "ldexp", "frexp", "exp",   "exp2", "log",       "log2",  "log10",  "pow",
    "sin",     "cos",   "tan",   "asin",  "acos", "atan",      "sinh",  "cosh",   "tanh"};
constexpr std::pair<StringLiteral, StringLiteral> kOtherName[] = {
    {"frem", "fmod"}, {"minnum", "fmin"}, {"maxnum", "fmax"}, {"powi", "pow"}};

struct Conversion {
  StringLiteral operation, for_double, for_float;
};
// Between floating point and 64-bit integers.
constexpr Conversion kConversions[] = {{"sitofp", "__floatdidf", "__floatdisf"},
                                       {"uitofp", "__floatundidf", "__floatundisf"},
                                       {"fptosi", "__fixdfdi", "__fixsfdi"},
                                       {"fptoui", "__fixunsdfdi", "__fixunssfdi"}};

// "floor" for llvm.floor.f64, and for the form that it takes with -frounding-math.
StringRef operation_of(Instruction &instruction) {
  auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  if (!intrinsic) return instruction.getOpcodeName();
  StringRef name = Intrinsic::getBaseName(intrinsic->getIntrinsicID());
  for (StringRef prefix : {"llvm.", "experimental.constrained."}) name.consume_front(prefix);
  return name;
}

bool is_supported(Type *type) { return type->isDoubleTy() || type->isFloatTy(); }

// Empty if the instruction is to stay. The link is refused if it then needs a library after all.
std::string replacement_for(Instruction &instruction) {
  if (instruction.getNumOperands() == 0) return "";
  Type *from = instruction.getOperand(0)->getType()->getScalarType();
  Type *to = instruction.getType()->getScalarType();
  Type *real = from->isIntegerTy() ? to : from, *other = from->isIntegerTy() ? from : to;
  if (!is_supported(real)) return "";

  StringRef operation = operation_of(instruction), suffix = real->isFloatTy() ? "f" : "";
  if (is_contained(kSameName, operation)) return (operation + suffix).str();
  for (auto [known, name] : kOtherName) {
    if (operation == known) return (name + suffix).str();
  }
  for (const Conversion &each : kConversions) {
    if (operation != each.operation) continue;
    unsigned bits = other->getIntegerBitWidth();
    if (bits <= size_type(*instruction.getModule())->getBitWidth() || bits > 64) return "";
    return (real->isFloatTy() ? each.for_float : each.for_double).str();
  }
  return "";
}

// For the exponent of powi, and integers of unusual widths.
Value *convert(IRBuilder<> &at, Value *value, Type *type, bool is_signed) {
  if (value->getType() == type) return value;
  return at.CreateCast(CastInst::getCastOpcode(value, is_signed, type, is_signed), value, type);
}

// Does the instruction's work, or one lane of it if that is on vectors.
Value *call_for_lane(IRBuilder<> &at, Instruction &instruction, Function &callee, unsigned lane) {
  bool is_signed = operation_of(instruction) != "uitofp";
  std::vector<Value *> arguments;
  for (Argument &parameter : callee.args()) {
    Value *operand = instruction.getOperand(parameter.getArgNo());
    if (operand->getType()->isVectorTy()) operand = at.CreateExtractElement(operand, lane);
    arguments.push_back(convert(at, operand, parameter.getType(), is_signed));
  }
  Value *result = call_runtime(at, library_name(&callee), arguments);
  return convert(at, result, instruction.getType()->getScalarType(), is_signed);
}

// llvm.frexp returns the exponent too, which the function stores.
Value *call_frexp(IRBuilder<> &at, Instruction &instruction, StringRef name) {
  AllocaInst *exponent = new_local(*instruction.getFunction(), at.getInt32Ty());
  Value *fraction = call_runtime(at, name, {instruction.getOperand(0), exponent});
  Value *both = at.CreateInsertValue(PoisonValue::get(instruction.getType()), fraction, 0);
  return at.CreateInsertValue(both, at.CreateLoad(at.getInt32Ty(), exponent), 1);
}

void lower(Instruction &instruction, Function &callee) {
  IRBuilder<> at(&instruction);
  Value *result;
  if (operation_of(instruction) == "frexp") {
    if (instruction.getOperand(0)->getType()->isVectorTy()) return;
    result = call_frexp(at, instruction, library_name(&callee));
  } else if (auto *vector = dyn_cast<FixedVectorType>(instruction.getType())) {
    result = PoisonValue::get(vector);
    for (unsigned lane = 0; lane < vector->getNumElements(); lane++) {
      result = at.CreateInsertElement(result, call_for_lane(at, instruction, callee, lane), lane);
    }
  } else {
    result = call_for_lane(at, instruction, callee, 0);
  }
  instruction.replaceAllUsesWith(result);
  instruction.eraseFromParent();
}

}  // namespace

bool needs_libgcc(const Instruction &step) {
  if (!isa<BinaryOperator, CmpInst, CastInst>(step) || isa<BitCastInst>(step)) return false;
  Type *from = step.getOperand(0)->getType()->getScalarType(),
       *to = step.getType()->getScalarType();
  bool is_real = from->isFloatingPointTy() || to->isFloatingPointTy();
  return from->isFP128Ty() || to->isFP128Ty() || step.getOpcode() == Instruction::FRem ||
         (is_real && (from->isIntegerTy(128) || to->isIntegerTy(128)));
}

void lower_floating_point(Function &function) {
  for (Instruction &each : make_early_inc_range(instructions(function))) {
    std::string name = replacement_for(each);
    if (!name.empty()) lower(each, *library_function(*function.getParent(), name));
  }
}

}  // namespace shreds
