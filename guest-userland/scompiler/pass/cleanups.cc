// SPDX-License-Identifier: MIT
#include "cleanups.h"

namespace shreds {
namespace {

// A variable of the program's own would have marks of its lifetime.
bool is_selector(const AllocaInst &local) {
  return all_of(local.users(), [&](const User *user) {
    if (auto *store = dyn_cast<StoreInst>(user)) return isa<ConstantInt>(store->getValueOperand());
    return isa<LoadInst>(user) && user->hasOneUse() &&
           user->user_back() == cast<LoadInst>(user)->getParent()->getTerminator() &&
           isa<SwitchInst>(user->user_back());
  });
}

class Separator {
 public:
  explicit Separator(AllocaInst &selector) : selector_(selector) {
    for (User *user : selector.users()) {
      if (auto *store = dyn_cast<StoreInst>(user)) stores_.push_back(store);
    }
    for (User *user : selector.users()) {
      if (isa<LoadInst>(user)) note_live(cast<LoadInst>(user)->getParent());
    }
  }

  void run() {
    for (StoreInst *store : stores_) {
      if (last_store_in(store->getParent()) != store) continue;
      lead_on(store->getParent(), cast<ConstantInt>(store->getValueOperand()));
    }
  }

 private:
  StoreInst *last_store_in(BasicBlock *block) const {
    for (Instruction &each : reverse(*block)) {
      if (is_contained(stores_, &each)) return cast<StoreInst>(&each);
    }
    return nullptr;
  }

  void note_live(BasicBlock *block) {
    if (last_store_in(block) || !live_.insert(block).second) return;
    for (BasicBlock *before : predecessors(block)) note_live(before);
  }

  static bool can_be_copied(BasicBlock *block) {
    return isa<BranchInst, SwitchInst>(block->getTerminator()) &&
           none_of(*block,
                   [&](Instruction &each) {
                     return isa<PHINode>(each) || each.isUsedOutsideOfBlock(block);
                   }) &&
           none_of(successors(block), [](BasicBlock *next) { return isa<PHINode>(next->front()); });
  }

  // At the end of `block`, the selector has this value.
  void lead_on(BasicBlock *block, ConstantInt *value) {
    auto *choice = dyn_cast<SwitchInst>(block->getTerminator());
    if (choice && getLoadStorePointerOperand(choice->getCondition()) == &selector_) {
      choice->setCondition(value);
      ConstantFoldTerminator(block);
    }
    Instruction *end = block->getTerminator();
    for (unsigned i = 0; i < end->getNumSuccessors(); i++) {
      BasicBlock *next = end->getSuccessor(i);
      if (live_.count(next) && can_be_copied(next)) end->setSuccessor(i, copy_of(next, value));
    }
  }

  BasicBlock *copy_of(BasicBlock *block, ConstantInt *value) {
    if (BasicBlock *known = copies_.lookup({block, value})) return known;
    ValueToValueMapTy values;
    BasicBlock *copy = CloneBasicBlock(block, values, "", block->getParent());
    remapInstructionsInBlocks({copy}, values);
    copies_[{block, value}] = copy;
    lead_on(copy, value);
    return copy;
  }

  AllocaInst &selector_;
  std::vector<StoreInst *> stores_;
  // The blocks at whose start the selector's value still matters.
  SmallPtrSet<BasicBlock *, 8> live_;
  DenseMap<std::pair<BasicBlock *, ConstantInt *>, BasicBlock *> copies_;
};

}  // namespace

void separate_cleanups(Function &function) {
  for (Instruction &each : function.getEntryBlock()) {
    auto *local = dyn_cast<AllocaInst>(&each);
    if (local && is_selector(*local)) Separator(*local).run();
  }
  removeUnreachableBlocks(function);
}

}  // namespace shreds
