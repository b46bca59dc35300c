// SPDX-License-Identifier: MIT
// What the stages tell each other in the IR, and how they call the runtime.
#pragma once

namespace shreds {

using namespace llvm;

// `int __shred_run(region, frame, pool)` stands for a whole shred until it is given a gate.
inline constexpr StringLiteral kRun = "__shred_run";
// Holds all code that runs in shreds, and nothing else.
inline constexpr StringLiteral kSection = "shred_text";
// The intrinsic that ends the life of variable-length arrays.
inline constexpr StringLiteral kStackRestore = "llvm.stackrestore.p0";

// The runtime's functions that give a variable its block: one that is marked sensitive, and a local
// that only lasts from one shred to the next.
inline constexpr StringLiteral kSensitiveBlock = "__shred_variable";
inline constexpr StringLiteral kPlainBlock = "__shred_local";

// What the runtime's inlined checks call when their quick tests do not settle the matter.
inline constexpr StringLiteral kSlowPaths[] = {"__shred_check", "__shred_check_disguise",
                                               "__shred_judge_all"};

// Attributes of a function. A region's have its first pool and the number of pools as their values.
inline constexpr StringLiteral kRegion = "shred-region";
inline constexpr StringLiteral kPoolCount = "shred-pool-count";
inline constexpr StringLiteral kCallable = "shred-callable";
// Its name in the in-shred libc or the runtime. The runtime is trusted, and not analysed.
inline constexpr StringLiteral kLibc = "shred-libc";
inline constexpr StringLiteral kRuntime = "shred-runtime";
// On a region, and on the shred_enter() that it comes from: the compiler made it.
inline constexpr StringLiteral kAutomatic = "shred-automatic";

// Metadata: a variable's pool; a copy that the program has allowed; and a module's declarations.
inline constexpr StringLiteral kSensitive = "shred.sensitive";
inline constexpr StringLiteral kExported = "shred.exported";
inline constexpr StringLiteral kLend = "shred.lend";
inline constexpr StringLiteral kBorrow = "shred.borrow";

inline Function *callee_of(const Value *value) {
  auto *call = dyn_cast<CallBase>(value);
  return call ? dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases())
              : nullptr;
}

// The name by which the source calls it, if it is not the program's own.
inline StringRef library_name(const Function *function) {
  if (!function) return "";
  for (StringRef part : {kLibc, kRuntime}) {
    if (function->hasFnAttribute(part)) return function->getFnAttribute(part).getValueAsString();
  }
  return function->isDeclarationForLinker() ? function->getName() : "";
}

// The same without the marks of a variant: __fread_unlocked_chk is fread.
inline StringRef family_of(const Value *call) {
  StringRef name = library_name(callee_of(call));
  name.consume_front("__");
  for (StringRef prefix : {"isoc23_", "isoc99_"}) name.consume_front(prefix);
  for (StringRef suffix : {"_chk", "_unlocked", "64"}) name.consume_back(suffix);
  return name;
}

inline bool is_call_of(const Value *value, StringRef name) {
  return library_name(callee_of(value)) == name;
}

inline std::vector<CallBase *> calls_in(Function &function, StringRef name) {
  std::vector<CallBase *> calls;
  for (Instruction &each : instructions(function)) {
    if (is_call_of(&each, name)) calls.push_back(cast<CallBase>(&each));
  }
  return calls;
}

inline std::vector<CallBase *> calls_in(Module &module, StringRef name) {
  std::vector<CallBase *> calls;
  if (Function *function = module.getFunction(name)) {
    for (User *user : function->users()) {
      if (is_call_of(user, name)) calls.push_back(cast<CallBase>(user));
    }
  }
  // The latest use comes first.
  std::reverse(calls.begin(), calls.end());
  return calls;
}

inline bool is_inside(const Function &function) { return function.getSection() == kSection; }

inline bool is_library(const Function &function) {
  return function.hasFnAttribute(kLibc) || function.hasFnAttribute(kRuntime);
}

inline int pool_of(const MDNode *mark) {
  return mdconst::extract<ConstantInt>(mark->getOperand(0))->getSExtValue();
}

// Those that a shred may enter. There are several only with SHRED_ONE_OF.
struct Pools {
  int first = 0, count = 1;

  bool operator==(const Pools &) const = default;
};

inline Pools pools_of(const Function &region) {
  return {int(region.getFnAttributeAsParsedInteger(kRegion)),
          int(region.getFnAttributeAsParsedInteger(kPoolCount))};
}

// Declares the function if the module lacks it.
inline CallInst *call(IRBuilder<> &at, StringRef name, ArrayRef<Value *> arguments,
                      Type *result = nullptr) {
  auto types = to_vector(map_range(arguments, [](Value *each) { return each->getType(); }));
  auto *type = FunctionType::get(result ? result : at.getVoidTy(), types, false);
  return at.CreateCall(at.GetInsertBlock()->getModule()->getOrInsertFunction(name, type),
                       arguments);
}

inline IntegerType *size_type(const Module &module) {
  return module.getDataLayout().getIntPtrType(module.getContext());
}

inline uint64_t bytes_of(const AllocaInst &local) {
  return *local.getAllocationSize(local.getModule()->getDataLayout());
}

// Also for an array of variable length.
inline Value *size_of(IRBuilder<> &at, AllocaInst &local) {
  IntegerType *word = size_type(*local.getModule());
  uint64_t each = local.getDataLayout().getTypeAllocSize(local.getAllocatedType());
  return at.CreateMul(at.CreateZExtOrTrunc(local.getArraySize(), word),
                      ConstantInt::get(word, each));
}

inline AllocaInst *new_local(Function &function, Type *type) {
  return IRBuilder<>(&*function.getEntryBlock().begin()).CreateAlloca(type);
}

}  // namespace shreds
