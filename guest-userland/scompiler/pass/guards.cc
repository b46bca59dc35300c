// SPDX-License-Identifier: MIT
#include "guards.h"

#include "bounds.h"
#include "clean_locals.h"
#include "copies.h"
#include "library.h"
#include "points_to.h"
#include "report.h"

namespace shreds {
namespace {

SmallVector<const Value *, 2> roots_of(const Value *pointer) {
  SmallVector<const Value *, 2> roots;
  getUnderlyingObjects(pointer, roots, nullptr, 0);
  return roots;
}

// Any other variable could be mapped over, or be reached through a forged entry of the GOT. A
// thread's copy of a constant is writable too.
bool is_sealed(const Value *root) {
  auto *variable = dyn_cast<GlobalVariable>(root);
  return variable && variable->isConstant() && variable->isDSOLocal() &&
         !variable->isThreadLocal() && variable->hasInitializer() &&
         !variable->getInitializer()->needsRelocation();
}

// The largest number stands for a size that is not known.
uint64_t length_of(const MemTransferInst &copy) {
  auto *size = dyn_cast<ConstantInt>(copy.getLength());
  return size ? size->getZExtValue() : UINT64_MAX;
}

bool reads_a_constant(const MemTransferInst &copy) {
  const Value *source = variable_around(copy.getRawSource(), length_of(copy), copy.getDataLayout());
  return source && is_sealed(source);
}

// Whether anything but constants and its function's computed values can reach it.
bool may_receive_a_copy(const Value &pointer) {
  return any_of(pointer.uses(), [](const Use &use) {
    auto *user = cast<Instruction>(use.getUser());
    if (isa<GetElementPtrInst>(user)) return may_receive_a_copy(*user);
    if (isa<StoreInst>(user)) {
      return use.getOperandNo() == 0 || !carried_by(user->getOperand(0), Pointers::kToo).empty();
    }
    if (auto *fill = dyn_cast<MemSetInst>(user)) return !isa<Constant>(fill->getValue());
    if (auto *copy = dyn_cast<MemTransferInst>(user)) {
      return use.getOperandNo() == 0 && !reads_a_constant(*copy);
    }
    return !isa<LoadInst, ICmpInst>(user) && !user->isLifetimeStartOrEnd();
  });
}

// A variable that was never set would otherwise be whatever a register last held.
void define_values(Function &function) {
  for (Instruction &each : instructions(function)) {
    for (Use &operand : each.operands()) {
      if (isa<UndefValue>(operand)) operand.set(Constant::getNullValue(operand->getType()));
    }
  }
}

// Whether a check in it, or in what it calls, may stop the shred.
bool may_stop(Function &function, DenseMap<Function *, bool> &known) {
  if (auto [entry, is_new] = known.try_emplace(&function, false); !is_new) return entry->second;
  bool stops = library_name(&function) == "__shred_stop_at" ||
               any_of(instructions(function), [&](Instruction &each) {
                 Function *callee = callee_of(&each);
                 return callee && may_stop(*callee, known);
               });
  return known[&function] = stops;
}

class Guards {
 public:
  Guards(const DataLayout &layout, const DenseSet<Value *> &secret)
      : layout_(layout), secret_(secret) {}

  void run(ArrayRef<Function *> functions) {
    // All is read before anything is added.
    std::vector<Copy> copies;
    std::vector<CallBase *> variadic;
    for (Function *function : functions) {
      define_values(*function);
      append_range(copies, copies_in(*function, Pointers::kToo));
      for (Instruction &each : instructions(*function)) {
        note_local(each);
        Function *callee = checked_callee(&each);
        if (callee && callee->isVarArg()) variadic.push_back(cast<CallBase>(&each));
      }
    }
    for (const Copy &copy : copies) guard(copy);
    for (CallBase *call : variadic) describe_arguments(*call);

    for (AllocaInst *local : trusted_) {
      if (!listed_[local->getFunction()].count(local)) clear_stale_bytes(*local);
    }
    for (Function *function : functions) list_as_clean(*function, listed_[function].getArrayRef());
  }

 private:
  bool is_secret(const Value *root) const {
    auto *local = dyn_cast<AllocaInst>(root);
    return local && (secret_.count(local) || local->hasMetadata(kSensitive));
  }

  void note_local(Instruction &local) {
    if (isa<AllocaInst>(local) ? is_secret(&local) : !is_call_of(&local, kPlainBlock)) return;
    if (isa<AllocaInst>(local) && !may_receive_a_copy(local)) {
      untouched_.insert(&local);
    } else {
      listed_[local.getFunction()].insert(&local);
    }
  }

  // A local that gets no copy is listed only if some read of it has to be checked.
  bool is_harmless(Value *address, uint64_t bytes) {
    auto *variable = const_cast<Value *>(variable_around(address, bytes, layout_));
    if (variable && untouched_.count(variable)) trusted_.insert(cast<AllocaInst>(variable));
    if (variable && (is_sealed(variable) || untouched_.count(variable))) return true;
    if (is_call_of(address, "__errno_location") && bytes <= sizeof(int)) return true;

    for (const Value *root : roots_of(address)) {
      if (!untouched_.count(root)) continue;
      auto *local = const_cast<AllocaInst *>(cast<AllocaInst>(root));
      listed_[local->getFunction()].insert(local);
    }
    return false;
  }

  // The library checks its own input and formatting, so only plain copies are left.
  void guard(const Copy &copy) {
    if (copy.kind != Copy::kValue && copy.kind != Copy::kBlock) return;
    if (all_of(roots_of(copy.to),
               [&](const Value *root) { return allocates_in_pool(root) || is_secret(root); })) {
      return;
    }
    auto *block = copy.kind == Copy::kBlock ? cast<MemTransferInst>(copy.at) : nullptr;
    if (block ? is_harmless(copy.from, length_of(*block)) : !origins_.may_be_loaded(copy.from))
      return;

    Value *from = block ? copy.from : origins_.of(copy.from);
    IRBuilder<> at(copy.at);
    Value *where = place_text(at, *copy.at);
    if (block) {
      Value *size = at.CreateZExtOrTrunc(block->getLength(), size_type(*block->getModule()));
      call_runtime(at, "__shred_check_copy", {copy.to, from, size, where});
    } else if (copy.from->getType()->isPointerTy()) {
      call_runtime(at, "__shred_check_pointer", {copy.to, from, copy.from, where});
    } else {
      call_runtime(at, "__shred_check_value", {copy.to, from, where});
    }
  }

  // One origin stands for all of a call's variable arguments.
  void describe_arguments(CallBase &call) {
    std::vector<Value *> origins;
    IRBuilder<> at(&call);
    for (unsigned index : copied_arguments(call)) {
      Value *argument = call.getArgOperand(index);
      if (Type *record = call.getParamByValType(index)) {
        uint64_t bytes = layout_.getTypeAllocSize(record);
        if (is_harmless(argument, bytes)) continue;
        Value *size = ConstantInt::get(size_type(*call.getModule()), bytes);
        origins.push_back(call_runtime(at, "__shred_settle", {argument, size}));
      } else if (!argument->getType()->isPointerTy()) {
        origins.push_back(origins_.of(argument));
      }
    }
    // No less than they take on either architecture, with the gaps that align them.
    uint64_t bytes = 0, word = layout_.getPointerSize();
    for (Use &argument : drop_begin(call.args(), callee_of(&call)->arg_size())) {
      Type *type = call.getParamByValType(argument.getOperandNo()) ?: argument->getType();
      bytes += alignTo(layout_.getTypeAllocSize(type), word) +
               std::max(layout_.getABITypeAlign(type).value(), word) - word;
    }

    at.SetInsertPoint(&call);
    Value *origin = ConstantPointerNull::get(at.getPtrTy());
    for (Value *each : origins) origin = Origins::either(at, origin, each);
    at.CreateStore(origin, Origins::arguments_slot(at));
    at.CreateStore(at.getIntN(8 * word, bytes), Origins::arguments_size_slot(at));
  }

  const DataLayout &layout_;
  const DenseSet<Value *> &secret_;
  // The locals that get no copy, and those of them that a check is spared for.
  DenseSet<const Value *> untouched_;
  SetVector<AllocaInst *> trusted_;
  std::map<Function *, SetVector<Instruction *>> listed_;
  Origins origins_{[this](Value *address, uint64_t bytes) { return is_harmless(address, bytes); }};
};

}  // namespace

void guard_copies(ArrayRef<Function *> functions, const DenseSet<Value *> &secret) {
  if (!functions.empty()) Guards(functions.front()->getDataLayout(), secret).run(functions);
}

void note_places(ArrayRef<Function *> functions) {
  DenseMap<Function *, bool> stops;
  for (Function *function : functions) {
    if (is_library(*function)) continue;
    for (Instruction &each : instructions(*function)) {
      Function *callee = callee_of(&each);
      bool lacks_lines =
          callee && (callee->hasFnAttribute(kLibc) || is_call_of(&each, kPlainBlock) ||
                     is_call_of(&each, kSensitiveBlock));
      if (!lacks_lines || !may_stop(*callee, stops)) continue;
      IRBuilder<> at(&each);
      call_runtime(at, "__shred_note_place", place_text(at, each));
    }
  }
}

}  // namespace shreds
