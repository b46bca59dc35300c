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

// Whether anything but constants and computed values can reach it.
bool may_receive_a_copy(const Value &pointer, Origins &origins) {
  return any_of(pointer.uses(), [&](const Use &use) {
    auto *user = cast<Instruction>(use.getUser());
    if (isa<GetElementPtrInst>(user)) return may_receive_a_copy(*user, origins);
    if (isa<StoreInst>(user)) {
      return use.getOperandNo() == 0 || origins.may_be_loaded(user->getOperand(0));
    }
    if (auto *fill = dyn_cast<MemSetInst>(user)) return origins.may_be_loaded(fill->getValue());
    if (auto *copy = dyn_cast<MemTransferInst>(user)) {
      return use.getOperandNo() == 0 && !reads_a_constant(*copy);
    }
    return !isa<LoadInst, ICmpInst>(user) && !user->isLifetimeStartOrEnd();
  });
}

// Or the inlining of a check that stands before a local would make that one of variable length.
void put_locals_first(Function &function) {
  BasicBlock &entry = function.getEntryBlock();
  Instruction *first = &*entry.getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &each : make_early_inc_range(make_range(first->getIterator(), entry.end()))) {
    auto *local = dyn_cast<AllocaInst>(&each);
    if (local && local->isStaticAlloca()) local->moveBefore(&entry.front());
  }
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

// A check makes a function look larger to the inliner. Allowing for that leaves its choices nearer
// to those that it makes without checks.
void allow_for_checks(Module &module) {
  // In the inliner's units, of five to an instruction.
  auto bonus = Attribute::get(module.getContext(), "call-threshold-bonus", "120");
  for (StringRef name : kSlowPaths) {
    for (User *user : library_function(module, name)->users())
      cast<CallBase>(user)->addFnAttr(bonus);
  }
}

class Guards {
 public:
  Guards(const DataLayout &layout, const DenseSet<Value *> &secret)
      : layout_(layout), secret_(secret) {}

  void run(ArrayRef<Function *> functions) {
    // All is read before anything is added.
    std::vector<Copy> copies;
    std::vector<CallBase *> variadic;
    std::vector<Instruction *> locals;
    for (Function *function : functions) {
      define_values(*function);
      append_range(copies, copies_in(*function, Pointers::kToo));
      for (Instruction &each : instructions(*function)) {
        if (isa<AllocaInst>(each) ? !is_secret(&each) : is_call_of(&each, kPlainBlock)) {
          locals.push_back(&each);
        }
        Function *callee = checked_callee(&each);
        if (callee && callee->isVarArg()) variadic.push_back(cast<CallBase>(&each));
      }
    }
    sort_locals(locals);
    for (const Copy &copy : copies) guard(copy);
    for (CallBase *call : variadic) describe_arguments(*call);

    for (AllocaInst *local : trusted_) {
      if (!listed_[local->getFunction()].count(local)) clear_stale_bytes(*local);
    }
    for (Function *function : functions) {
      list_as_clean(*function, listed_[function].getArrayRef());
      put_locals_first(*function);
    }
  }

 private:
  bool is_secret(const Value *root) const {
    auto *local = dyn_cast<AllocaInst>(root);
    return local && (secret_.count(local) || local->hasMetadata(kSensitive));
  }

  // What is loaded from an untouched local is no copy, so each is untouched until shown otherwise.
  void sort_locals(ArrayRef<Instruction *> locals) {
    for (Instruction *each : locals) {
      if (isa<AllocaInst>(each)) untouched_.insert(each);
    }
    for (bool changed = true; std::exchange(changed, false);) {
      Origins origins(addresses_,
                      [&](Value *address, uint64_t bytes) { return is_harmless(address, bytes); });
      for (Instruction *each : locals) {
        if (untouched_.count(each) && may_receive_a_copy(*each, origins)) {
          changed = untouched_.erase(each);
        }
      }
    }
    for (Instruction *each : locals) {
      if (untouched_.count(each)) continue;
      listed_[each->getFunction()].insert(each);
      if (auto *local = dyn_cast<AllocaInst>(each)) note_escape(*local);
    }
  }

  bool is_harmless(Value *address, uint64_t bytes) const {
    const Value *variable = variable_around(address, bytes, layout_);
    return (variable && (is_sealed(variable) || untouched_.count(variable))) ||
           (is_call_of(address, "__errno_location") && bytes <= sizeof(int));
  }

  // The same answer, for a check to depend on. An untouched local is listed only if some read of it
  // has to be checked.
  bool rely_on_harmless(Value *address, uint64_t bytes) {
    if (is_harmless(address, bytes)) {
      auto *variable = const_cast<Value *>(variable_around(address, bytes, layout_));
      if (untouched_.count(variable)) trusted_.insert(cast<AllocaInst>(variable));
      return true;
    }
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
    copy.kind == Copy::kBlock ? guard_block(*cast<MemTransferInst>(copy.at)) : guard_value(copy);
  }

  void guard_block(MemTransferInst &block) {
    if (rely_on_harmless(block.getRawSource(), length_of(block))) return;
    IRBuilder<> at(&block);
    Value *size = at.CreateZExtOrTrunc(block.getLength(), size_type(*block.getModule()));
    call_runtime(at, "__shred_check_copy",
                 {block.getRawDest(), block.getRawSource(), size, place_text(at, block)});
  }

  // The origins are looked at only if the target is not plainly in the pool.
  void guard_value(const Copy &copy) {
    auto parts = origins_.parts_of(copy.from);
    erase_if(parts, [&](Value *part) { return addresses_.puts_back(*copy.at, part); });
    if (parts.empty()) return;

    IRBuilder<> at(copy.at);
    Value *where = place_text(at, *copy.at);
    Value *stays = addresses_.ask_before_loop(*copy.at, copy.to)
                       ?: call_runtime(at, "__shred_stays_in_pool", copy.to);
    for (Value *part : parts) {
      Value *from = origins_.of(part);
      if (copy.from->getType()->isPointerTy()) {
        call_runtime(at, "__shred_check_pointer", {stays, copy.to, from, copy.from, where});
      } else {
        call_runtime(at, "__shred_check_value", {stays, copy.to, from, where});
      }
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
        if (rely_on_harmless(argument, bytes)) continue;
        Value *size = ConstantInt::get(size_type(*call.getModule()), bytes);
        origins.push_back(call_runtime(at, "__shred_settle", {argument, size}));
      } else if (!argument->getType()->isPointerTy()) {
        origins.push_back(origins_.of(argument));
      } else if (origins_.may_be_loaded(argument)) {
        origins.push_back(
            call_runtime(at, "__shred_unless_address", {origins_.of(argument), argument}));
      }
    }

    at.SetInsertPoint(&call);
    at.CreateStore(Origins::merge(at, origins), Origins::arguments_slot(at));
    at.CreateStore(ConstantInt::get(size_type(*call.getModule()), stacked_bytes(call)),
                   Origins::arguments_size_slot(at));
  }

  const DataLayout &layout_;
  const DenseSet<Value *> &secret_;
  // The locals that get no copy, and those of them that a check is spared for.
  DenseSet<const Value *> untouched_;
  SetVector<AllocaInst *> trusted_;
  std::map<Function *, SetVector<Instruction *>> listed_;
  Addresses addresses_;
  Origins origins_{addresses_, [this](Value *address, uint64_t bytes) {
                     return rely_on_harmless(address, bytes);
                   }};
};

}  // namespace

void guard_copies(ArrayRef<Function *> functions, const DenseSet<Value *> &secret) {
  if (functions.empty()) return;
  allow_for_checks(*functions.front()->getParent());
  Guards(functions.front()->getDataLayout(), secret).run(functions);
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
