// SPDX-License-Identifier: MIT
#include "locals.h"

#include "escape.h"
#include "usage.h"

namespace shreds {
namespace {

// void helper(void **home) { if (*home) { a shred that calls action(home, rest...) } }
Function *make_helper(Function &parent, int pool, StringRef action, ArrayRef<Value *> rest = {}) {
  LLVMContext &context = parent.getContext();
  auto *type = FunctionType::get(Type::getVoidTy(context), PointerType::get(context, 0), false);
  Function *helper = Function::Create(type, GlobalValue::InternalLinkage,
                                      parent.getName() + ".helper", parent.getParent());
  for (StringRef name : {"target-cpu", "target-features"}) {
    if (parent.hasFnAttribute(name)) helper->addFnAttr(parent.getFnAttribute(name));
  }
  IRBuilder<> at(BasicBlock::Create(context, "", helper));
  Value *made = at.CreateIsNotNull(at.CreateLoad(at.getPtrTy(), helper->getArg(0)));
  at.SetInsertPoint(SplitBlockAndInsertIfThen(made, at.CreateRetVoid(), false));
  enter_automatically(at, pool);
  std::vector<Value *> arguments = {helper->getArg(0)};
  append_range(arguments, rest);
  call(at, action, arguments);
  call(at, "shred_exit", {}, at.getInt32Ty());
  return helper;
}

// The same place in another copy of a variable.
Value *rebased(IRBuilder<> &at, Value *pointer, Value *from, Value *to) {
  if (pointer == from) return to;
  return at.CreateGEP(at.getInt8Ty(), to, at.CreatePtrDiff(at.getInt8Ty(), pointer, from));
}

// The old variable remains for the code outside, which only writes to it and computes addresses.
class Move {
 public:
  Move(AllocaInst &local, Usage usage) : local_(local), usage_(std::move(usage)) {}

  // Asks all that it needs of the function's shape, before any move changes that.
  bool plan(Report &report) {
    if (usage_.regions.empty() || usage_.is_read_outside) return false;
    const Region &first = *usage_.regions.front();
    MDNode *mark = local_.getMetadata(kSensitive);
    if (mark ? first.pools != Pools{pool_of(mark)} : usage_.is_reached_outside) return false;
    if (any_of(usage_.regions, [&](auto *each) { return each->pools != first.pools; }))
      return false;

    on_stack_ = usage_.is_fleeting() && (!usage_.escape || usage_.is_left_alone());
    if (!on_stack_ && usage_.escape && !mark) {
      report.warning(usage_.escape,
                     "a local's address escapes here, so that local stays in ordinary memory. If "
                     "it holds a secret, end its scope in the shred or mark it SHRED_SENSITIVE",
                     {{first.enter, "in the shred that starts here"}});
      return false;
    }
    // The next entry may be to another pool.
    return (on_stack_ || first.pools.count == 1) && plan_writes();
  }

  // Returns the functions that free and wipe its block, if it gets one.
  std::vector<Function *> run() {
    Function &function = *local_.getFunction();
    AllocaInst *home = on_stack_ ? nullptr : new_local(function, local_.getType());
    for (const Region *region : usage_.regions) {
      IRBuilder<> at(&region->blocks.front()->front());
      at.SetCurrentDebugLocation(region->enter->getDebugLoc());
      redirect(*region, at, on_stack_ ? make_on_stack(at) : make_in_block(at, home));
    }
    local_.setMetadata(kSensitive, nullptr);
    if (on_stack_) return {};

    IRBuilder<>(home->getNextNode()).CreateStore(ConstantPointerNull::get(local_.getType()), home);
    int pool = usage_.regions.front()->pools.first;
    Function *release = make_helper(function, pool, "__shred_release");
    for (Instruction *mark : restarts_) IRBuilder<>(mark).CreateCall(release, home);
    for (BasicBlock &block : function) {
      if (!isa<ReturnInst>(block.getTerminator())) continue;
      Instruction *tail_call = block.getTerminatingMustTailCall();
      IRBuilder<>(tail_call ? tail_call : block.getTerminator()).CreateCall(release, home);
    }
    if (wipes_.empty()) return {release};

    Value *size = ConstantInt::get(size_type(*function.getParent()), bytes_of(local_));
    Function *wipe = make_helper(function, pool, "__shred_wipe", size);
    for (Instruction *write : wipes_) IRBuilder<>(write).CreateCall(wipe, home);
    return {release, wipe};
  }

  const Usage &usage() const { return usage_; }

 private:
  // What is written outside before the first shred is copied in. Between two shreds, only a wipe
  // of the whole can be followed.
  bool plan_writes() {
    for (Instruction *write : usage_.writes) {
      if (!usage_.precedes_a_shred(*write)) continue;
      uint64_t zeros = zeros_written_by(*write);
      (zeros ? is_zeroed_ : is_initialised_) = true;
      if (on_stack_ || !usage_.follows_a_shred(*write)) continue;
      if (zeros != bytes_of(local_)) return false;
      wipes_.push_back(write);
    }
    // In a loop, each turn has an initialiser of its own.
    return on_stack_ || !(is_zeroed_ || is_initialised_) || restart_at(Intrinsic::lifetime_start) ||
           restart_at(Intrinsic::lifetime_end);
  }

  // A block cannot be freed from within another shred.
  bool restart_at(Intrinsic::ID kind) {
    auto marks = make_filter_range(usage_.lifetime, [&](Instruction *each) {
      return cast<IntrinsicInst>(each)->getIntrinsicID() == kind;
    });
    if (!all_of(marks, [&](auto *each) { return is_contained(usage_.lifetime_outside, each); })) {
      return false;
    }
    append_range(restarts_, marks);
    return true;
  }

  Value *make_on_stack(IRBuilder<> &at) {
    auto *copy = cast<AllocaInst>(at.Insert(local_.clone()));
    if (is_initialised_) {
      at.CreateMemCpy(copy, copy->getAlign(), &local_, copy->getAlign(), bytes_of(local_));
    } else if (is_zeroed_) {
      at.CreateMemSet(copy, at.getInt8(0), bytes_of(local_), copy->getAlign());
    }
    return copy;
  }

  Value *make_in_block(IRBuilder<> &at, Value *home) {
    return pool_variable(at, local_.hasMetadata(kSensitive) ? kSensitiveBlock : kPlainBlock, home,
                         bytes_of(local_), local_.getAlign(), is_initialised_ ? &local_ : nullptr);
  }

  // Within the region, pointers are to `copy`. Those that come or go are to the old variable.
  void redirect(const Region &region, IRBuilder<> &start, Value *copy) {
    // So far only the making of the copy precedes this.
    Instruction *first = &*start.GetInsertPoint();
    auto is_inside = [&](const Use &use) {
      Instruction *user = usage_.place_of(use);
      return region.holds(user) &&
             (user->getParent() != first->getParent() || !user->comesBefore(first));
    };
    for (Instruction *pointer : to_vector(usage_.pointers)) {
      bool is_made_inside = region.holds(pointer);
      std::vector<Use *> crossing;
      for (Use &use : pointer->uses()) {
        if (is_made_inside ? !region.holds(usage_.place_of(use)) : is_inside(use))
          crossing.push_back(&use);
      }
      if (crossing.empty()) continue;

      Value *other;
      if (is_made_inside) {
        IRBuilder<> after(&**pointer->getInsertionPointAfterDef());
        other = rebased(after, pointer, copy, &local_);
        usage_.pointers.insert(cast<Instruction>(other));
      } else {
        other = rebased(start, pointer, &local_, copy);
      }
      for (Use *use : crossing) use->set(other);
    }
  }

  AllocaInst &local_;
  Usage usage_;
  bool on_stack_ = false, is_zeroed_ = false, is_initialised_ = false;
  // Where a block is freed, so that the next shred makes it anew.
  std::vector<Instruction *> restarts_;
  // Where it is wiped. It must keep its address, to which the program may hold a pointer.
  std::vector<Instruction *> wipes_;
};

}  // namespace

std::vector<Function *> move_locals(Function &function, ArrayRef<Region> regions, Report &report) {
  std::vector<Move> moves;
  std::vector<Instruction *> marks;
  for (Instruction &each : function.getEntryBlock()) {
    auto *local = dyn_cast<AllocaInst>(&each);
    if (!local || !local->isStaticAlloca() || regions.empty()) continue;
    Move move(*local, Usage(*local, regions));
    // Copies of blocks have left the marks in no order that the optimiser could rely on.
    append_range(marks, move.usage().lifetime);
    if (move.plan(report)) moves.push_back(std::move(move));
  }

  std::vector<Function *> helpers;
  for (Move &move : moves) append_range(helpers, move.run());
  for (Instruction *mark : marks) mark->eraseFromParent();
  return helpers;
}

Value *pool_variable(IRBuilder<> &at, StringRef maker, Value *home, uint64_t size, Align alignment,
                     Value *initial) {
  IntegerType *number = size_type(*at.GetInsertBlock()->getModule());
  return call(at, maker,
              {home, ConstantInt::get(number, size), ConstantInt::get(number, alignment.value()),
               initial ? initial : ConstantPointerNull::get(at.getPtrTy())},
              at.getPtrTy());
}

void enter_automatically(IRBuilder<> &at, int pool) {
  call(at, "shred_enter", {at.getInt32(pool)}, at.getInt32Ty())
      ->addFnAttr(Attribute::get(at.getContext(), kAutomatic));
}

}  // namespace shreds
