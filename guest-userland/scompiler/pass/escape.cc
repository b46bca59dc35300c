// SPDX-License-Identifier: MIT
#include "escape.h"

#include "shape.h"

namespace shreds {
namespace {

// What a value may point at. kNumber marks an address that the program has made an integer of.
enum Target : unsigned { kVariable = 1, kHolder = 2, kNumber = 4 };

// The library keeps no pointer, except that these leave one to their first argument at another.
constexpr std::pair<StringLiteral, unsigned> kCursors[] = {{"strtok_r", 2}, {"strto", 1}};
// These move or hand on what their arguments point at.
constexpr StringLiteral kMovers[] = {"memcpy", "memmove", "mempcpy",     "memccpy",
                                     "bcopy",  "qsort",   "shred_export"};
// Any other may return a pointer into one of its arguments.
constexpr StringLiteral kOpeners[] = {"fopen", "fdopen"};
constexpr StringLiteral kWipers[] = {"memset", "bzero", "explicit_bzero"};

// An integer can hold an address too, as when ARM passes a structure. A member that is declared as
// one cannot, since to store an address as an integer counts as an escape.
bool may_load_address(const LoadInst &load) {
  Type *type = load.getType();
  if (type->isFloatingPointTy()) return false;
  if (!type->isIntegerTy()) return true;
  if (type->getIntegerBitWidth() < size_type(*load.getModule())->getBitWidth()) return false;
  auto *member = dyn_cast<GetElementPtrInst>(load.getPointerOperand());
  auto *record = member ? dyn_cast<StructType>(member->getSourceElementType()) : nullptr;
  return !record || record->isLiteral() || member->getResultElementType() != type;
}

// Code that copies a structure byte by byte moves the addresses in it, as memcpy() would.
bool may_load_part_of_address(const LoadInst &load) {
  auto *member = dyn_cast<GetElementPtrInst>(load.getPointerOperand());
  return load.getType()->isIntegerTy(8) &&
         !(member && member->getSourceElementType()->isAggregateType());
}

// An alignment says nothing of where the variable is.
bool loses_address(const Instruction &step) {
  auto *constant = step.getNumOperands() > 1 ? dyn_cast<ConstantInt>(step.getOperand(1)) : nullptr;
  switch (step.getOpcode()) {
    case Instruction::And:
    case Instruction::URem: return constant && constant->getValue().ule(4096);
    default: return isa<ICmpInst>(step) || step.getType()->isVoidTy();
  }
}

class Tracker {
 public:
  explicit Tracker(AllocaInst &local) : home_(*local.getFunction()) { add(&local, kVariable); }

  Reach run() {
    while (std::exchange(changed_, false)) {
      for (size_t i = 0; i < targets_.size(); i++) {
        auto [value, targets] = targets_.begin()[i];
        // After an escape, only the uses in its own function still matter.
        if (reach_.escape && !is_at_home(value)) continue;
        for (Use &use : value->uses()) follow(use, targets);
      }
      if (!changed_) follow_differences();
    }
    for (Value *value : make_first_range(targets_)) {
      if (is_at_home(value)) reach_.values.insert(value);
    }
    return reach_;
  }

 private:
  bool is_at_home(Value *value) const {
    return isa<Instruction>(value) && cast<Instruction>(value)->getFunction() == &home_;
  }

  void add(Value *value, unsigned targets) {
    unsigned &known = targets_[value];
    changed_ |= (known | targets) != known;
    known |= targets;
  }

  // The distance between two such addresses is none itself.
  void follow_differences() {
    for (Instruction *difference : differences_) {
      if (!all_of(difference->operand_values(),
                  [&](Value *each) { return targets_.count(each); })) {
        add(difference, kVariable | kHolder | kNumber);
      }
    }
  }

  void escape(Instruction &at) {
    if (!reach_.escape) reach_.escape = &at;
  }

  // `at` puts an address of one of `targets` where `pointer` points.
  void hold(Value *pointer, unsigned targets, Instruction &at) {
    changed_ |= (held_ | targets) != held_;
    held_ |= targets;

    SetVector<const Value *> pending;
    pending.insert(pointer);
    for (size_t i = 0; i < pending.size(); i++) {
      SmallVector<const Value *, 2> roots;
      getUnderlyingObjects(pending[i], roots, nullptr, 0);
      for (const Value *root : roots) {
        auto *parameter = dyn_cast<Argument>(root);
        if (isa<AllocaInst>(root)) {
          add(const_cast<Value *>(root), kHolder);
        } else if (parameter && parameter->getParent() != &home_) {
          for (CallBase *call : callers_[parameter->getParent()]) {
            pending.insert(call->getArgOperand(parameter->getArgNo() + is_call_of(call, kRun)));
          }
        } else if (!isa<ConstantPointerNull>(root)) {
          escape(at);
        }
      }
    }
  }

  void follow(Use &use, unsigned targets) {
    auto &user = *cast<Instruction>(use.getUser());
    unsigned operand = use.getOperandNo();
    if (auto *load = dyn_cast<LoadInst>(&user)) {
      if (targets & kHolder) follow_contents(*load);
    } else if (isa<StoreInst>(user)) {
      if (operand == 0) hold(user.getOperand(1), targets & ~kNumber, user);
      if (operand == 0 && (targets & kNumber || isa<BinaryOperator>(use.get()))) escape(user);
    } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(user)) {
      if (operand > 0 || targets & kHolder) escape(user);
    } else if (isa<ReturnInst>(user)) {
      for (CallBase *call : callers_[user.getFunction()]) add(call, targets);
    } else if (auto *call = dyn_cast<CallBase>(&user)) {
      if (call->isArgOperand(&use)) follow_argument(*call, operand, targets);
    } else if (user.getOpcode() == Instruction::Sub) {
      differences_.insert(&user);
    } else if (isa<PtrToIntInst, IntToPtrInst>(user)) {
      add(&user, isa<PtrToIntInst>(user) ? targets | kNumber : targets & ~kNumber);
    } else if (!loses_address(user) && !(isa<GetElementPtrInst>(user) && operand > 0)) {
      add(&user, targets);
    }
  }

  void follow_contents(LoadInst &load) {
    if (may_load_address(load)) return add(&load, held_);
    if (!may_load_part_of_address(load)) return;
    for (User *user : load.users()) {
      if (auto *store = dyn_cast<StoreInst>(user)) hold(store->getPointerOperand(), held_, *store);
    }
  }

  void enter(CallBase &call, Function &callee, unsigned index, unsigned targets) {
    if (index >= callee.arg_size() || callee.arg_size() > call.arg_size()) return escape(call);
    changed_ |= callers_[&callee].insert(&call);
    add(callee.getArg(index), targets);
  }

  void follow_argument(CallBase &call, unsigned index, unsigned targets) {
    Function *callee = callee_of(&call);
    if (call.isLifetimeStartOrEnd()) return;
    if (is_call_of(&call, kRun)) {
      if (index == 1) enter(call, *cast<Function>(call.getArgOperand(0)), 0, targets);
    } else if (auto *copy = dyn_cast<MemTransferInst>(&call)) {
      if (index == 1 && targets & kHolder) hold(copy->getRawDest(), held_, call);
    } else if (callee && !callee->isDeclarationForLinker() && !is_library(*callee)) {
      enter(call, *callee, index, targets);
    } else if (callee && !callee->isTargetIntrinsic()) {
      follow_library(call, index, targets);
    } else if (is_barrier(call) || ((callee || call.isInlineAsm()) && !(targets & kHolder))) {
      if (!call.getType()->isVoidTy() && !callee) add(&call, targets);
    } else {
      escape(call);
    }
  }

  // A shred can call no other function that has no code of the program's.
  void follow_library(CallBase &call, unsigned index, unsigned targets) {
    StringRef name = family_of(&call);
    if (call.getType()->isPointerTy() && !is_contained(kOpeners, name)) add(&call, targets);
    if (targets & kHolder &&
        (is_contained(kMovers, name) || name == "strsep" || name == "strtok_r"))
      escape(call);
    for (auto [prefix, cursor] : kCursors) {
      if (index == 0 && name.starts_with(prefix) && cursor < call.arg_size()) {
        hold(call.getArgOperand(cursor), targets, call);
      }
    }
    if (!name.starts_with("qsort") && name != "bsearch") return;

    auto *compare = dyn_cast<Function>(call.getArgOperand(name == "bsearch" ? 4 : 3));
    if (!compare) return escape(call);
    for (Argument &parameter : compare->args()) {
      // It has no caller here, so it must not store through its parameters or hand them on.
      if (any_of(parameter.users(), IsaPred<StoreInst, ReturnInst>)) escape(call);
      add(&parameter, targets);
    }
  }

  const Function &home_;
  MapVector<Value *, unsigned> targets_;
  // What the addresses in the holders may point at.
  unsigned held_ = kVariable;
  // The calls through which such a value has entered each function.
  std::map<const Function *, SetVector<CallBase *>> callers_;
  SetVector<Instruction *> differences_;
  bool changed_ = false;
  Reach reach_;
};

bool only_writes(const Use &pointer, SmallPtrSetImpl<const Value *> &seen) {
  auto *user = cast<Instruction>(pointer.getUser());
  unsigned operand = pointer.getOperandNo();
  auto all_uses_write = [&](const Value *value) {
    return !seen.insert(value).second ||
           all_of(value->uses(), [&](const Use &use) { return only_writes(use, seen); });
  };

  if (isa<StoreInst>(user)) return operand == 1;
  if (isa<MemIntrinsic>(user)) return operand == 0;
  if (isa<ICmpInst>(user)) return true;
  // A function is only looked into where its result is ignored.
  if (isa<ReturnInst>(user))
    return any_of(user->getFunction()->args(),
                  [&](const Argument &each) { return seen.count(&each); });
  if (derives(*user, operand)) return all_uses_write(user);

  auto *call = dyn_cast<CallBase>(user);
  Function *callee = callee_of(user);
  if (call && is_barrier(*call)) return call->getType()->isVoidTy();
  if (!callee) return false;
  if (is_contained(kWipers, family_of(call))) return operand == 0 && all_uses_write(call);
  // What a wrapper such as that of _FORTIFY_SOURCE asks.
  if (callee->getIntrinsicID() == Intrinsic::objectsize) return true;
  if (callee->isDeclarationForLinker() || operand >= callee->arg_size()) return false;
  return call->use_empty() && all_uses_write(callee->getArg(operand));
}

}  // namespace

bool is_barrier(const CallBase &call) {
  auto *text = dyn_cast<InlineAsm>(call.getCalledOperand());
  return text && StringRef(text->getAsmString()).trim().empty();
}

Reach reach_of(AllocaInst &local) { return Tracker(local).run(); }

bool only_writes(const Use &pointer) {
  SmallPtrSet<const Value *, 8> seen;
  return only_writes(pointer, seen);
}

uint64_t zeros_written_by(const Instruction &write) {
  auto is_zero = [](const Value *value) {
    return isa<Constant>(value) && cast<Constant>(value)->isNullValue();
  };
  if (auto *store = dyn_cast<StoreInst>(&write)) {
    const Value *value = store->getValueOperand();
    return is_zero(value) ? write.getDataLayout().getTypeStoreSize(value->getType()) : uint64_t{0};
  }
  bool fills = isa<MemSetInst>(write) || family_of(&write) == "memset";
  if (fills ? !is_zero(write.getOperand(1)) : !is_contained(kWipers, family_of(&write))) return 0;
  auto *size = dyn_cast<ConstantInt>(write.getOperand(fills ? 2 : 1));
  return size ? size->getZExtValue() : 0;
}

}  // namespace shreds
