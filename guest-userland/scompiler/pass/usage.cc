// SPDX-License-Identifier: MIT
#include "usage.h"

#include "escape.h"

namespace shreds {
namespace {

using Functions = SmallPtrSet<const Function *, 4>;

// The arguments of the functions in `entered` have passed this test at their calls.
bool names_its_object(const Value *pointer, const Functions &entered) {
  SmallVector<const Value *, 2> roots;
  getUnderlyingObjects(pointer, roots, nullptr, 0);
  return all_of(roots, [&](const Value *root) {
    auto *parameter = dyn_cast<Argument>(root);
    return parameter ? entered.count(parameter->getParent()) : isa<AllocaInst, Constant>(root);
  });
}

// Whether it may get at memory by a pointer that it finds there, or whose origin is not known.
bool may_follow_a_pointer(const Instruction &step, Functions &entered) {
  if (!step.mayReadOrWriteMemory() || step.isLifetimeStartOrEnd()) return false;
  auto is_unknown = [&](const Value *value) {
    return value->getType()->isPointerTy() && !names_its_object(value, entered);
  };
  if (const Value *address = getLoadStorePointerOperand(&step)) return is_unknown(address);

  StringRef name = family_of(&step);
  if (name == "shred_refused") return false;
  auto *call = dyn_cast<CallBase>(&step);
  if (!call || is_call_of(call, kRun) || any_of(call->args(), is_unknown)) return true;
  if (Function *callee = callee_of(call); callee && !callee->isDeclaration()) {
    return entered.insert(callee).second && any_of(instructions(callee), [&](Instruction &each) {
             return may_follow_a_pointer(each, entered);
           });
  }
  return !isa<MemIntrinsic>(step) && !is_barrier(*call) && !name.starts_with("shred_") &&
         !is_contained({"puts", "printf", "bzero", "explicit_bzero", "memset"}, name);
}

}  // namespace

Usage::Usage(AllocaInst &local, ArrayRef<Region> all)
    : local_(local), is_marked_(local.hasMetadata(kSensitive)) {
  Reach reach = reach_of(local);
  escape = reach.escape;
  find_pointers(reach.values);
  for (Value *value : reach.values) {
    for (Use &use : value->uses()) classify(use, all);
  }
  for (Instruction &each : instructions(local.getFunction())) {
    auto *call = dyn_cast<CallBase>(&each);
    if (call && call->hasFnAttr(Attribute::ReturnsTwice)) landings_.push_back(call);
  }
}

void Usage::find_pointers(const SetVector<Value *> &candidates) {
  for (Value *value : candidates) {
    if (value == &local_ || isa<GetElementPtrInst, PHINode, SelectInst>(value)) {
      if (value->getType()->isPointerTy()) pointers.insert(cast<Instruction>(value));
    }
  }
  auto is_foreign = [&](const Use &use) {
    return use->getType()->isPointerTy() && !isa<UndefValue>(use) &&
           !pointers.count(dyn_cast<Instruction>(use));
  };
  for (bool shrank = true; shrank;) {
    auto found =
        find_if(pointers, [&](auto *each) { return any_of(each->operands(), is_foreign); });
    if ((shrank = found != pointers.end())) pointers.erase(found);
  }
}

// It gives the same answer wherever the variable lives.
bool Usage::is_arithmetic(const Instruction &user) const {
  auto is_offset = [&](const Value *value) {
    auto *number = dyn_cast<PtrToIntInst>(value);
    return number && pointers.count(dyn_cast<Instruction>(number->getOperand(0)));
  };
  auto is_distance = [&](const User *step) {
    return cast<Instruction>(step)->getOpcode() == Instruction::Sub &&
           cast<Instruction>(step)->getParent() == user.getParent() &&
           all_of(step->operand_values(), is_offset);
  };
  // Any other pointer may be into the copy that is in the pool.
  bool is_comparison =
      isa<ICmpInst>(user) &&
      (any_of(user.operand_values(), IsaPred<Constant>) ||
       all_of(user.operand_values(), [&](const Value *each) {
         return pointers.count(const_cast<Instruction *>(dyn_cast<Instruction>(each)));
       }));
  return pointers.count(const_cast<Instruction *>(&user)) || is_comparison || is_distance(&user) ||
         (is_offset(&user) && all_of(user.users(), is_distance));
}

Instruction *Usage::place_of(const Use &use) const {
  auto *phi = dyn_cast<PHINode>(use.getUser());
  return phi && is_marked_ && !pointers.count(phi) ? phi->getIncomingBlock(use)->getTerminator()
                                                   : cast<Instruction>(use.getUser());
}

void Usage::classify(Use &use, ArrayRef<Region> all) {
  auto *user = cast<Instruction>(use.getUser());
  bool is_own = pointers.count(cast<Instruction>(use));
  auto *region = find_if(all, [&](const Region &each) { return each.holds(place_of(use)); });

  if (user->isLifetimeStartOrEnd()) {
    if (is_own) lifetime.push_back(user);
    if (is_own && region == all.end()) lifetime_outside.push_back(user);
  } else if (is_arithmetic(*user)) {
    return;
  } else if (region != all.end()) {
    regions.insert(region);
  } else if (is_own) {
    if (isa<StoreInst, CallBase>(user) && only_writes(use)) {
      writes.push_back(user);
    } else {
      is_read_outside = true;
    }
  } else if (isa<AllocaInst>(getUnderlyingObject(use, 0))) {
    // Another local that holds its address. What is loaded from there has uses of its own.
    is_reached_outside |= !isa<GetElementPtrInst, LoadInst>(user) && !only_writes(use);
  } else {
    is_reached_outside = true;
  }
}

bool Usage::leads_to(Instruction &from, function_ref<bool(Instruction &)> test) const {
  SetVector<Instruction *> reached;
  reached.insert(&from);
  for (size_t i = 0; i < reached.size(); i++) {
    Instruction *step = reached[i];
    if (i && is_contained(lifetime, step)) continue;

    SmallVector<Instruction *, 2> next;
    if (!step->isTerminator()) {
      next.push_back(step->getNextNode());
    } else {
      for (BasicBlock *block : successors(step)) next.push_back(&block->front());
    }
    if (isa<CallBase>(step) && !isa<IntrinsicInst>(step)) append_range(next, landings_);
    if (any_of(next, [&](Instruction *each) { return test(*each); })) return true;
    reached.insert(next.begin(), next.end());
  }
  return false;
}

bool Usage::precedes_a_shred(Instruction &write) const {
  return leads_to(write, [&](Instruction &each) {
    return any_of(regions, [&](const Region *region) { return region->enter == &each; });
  });
}

bool Usage::follows_a_shred(Instruction &write) const {
  return any_of(regions, [&](const Region *region) {
    return leads_to(region->blocks.front()->front(), [&](auto &each) { return &each == &write; });
  });
}

bool Usage::is_fleeting() const {
  return regions.size() == 1 &&
         none_of(regions.front()->exits, [&](CallBase *exit) { return precedes_a_shred(*exit); });
}

bool Usage::is_left_alone() const {
  return none_of(regions.front()->exits, [&](CallBase *exit) {
    return leads_to(*exit, [&](Instruction &each) {
      Functions entered;
      return may_follow_a_pointer(each, entered);
    });
  });
}

}  // namespace shreds
