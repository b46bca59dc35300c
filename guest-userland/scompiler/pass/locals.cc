// SPDX-License-Identifier: MIT
#include "locals.h"

#include "shape.h"

namespace shreds {
namespace {

// `char *p = buffer;` ahead of a shred does not touch the buffer.
void sink_constant_offsets(Instruction &pointer) {
  for (User *user : to_vector(pointer.users())) {
    auto *offset = dyn_cast<GetElementPtrInst>(user);
    if (!offset || !offset->hasAllConstantIndices()) continue;
    sink_constant_offsets(*offset);
    for (Use &use : make_early_inc_range(offset->uses())) {
      if (isa<PHINode>(use.getUser())) continue;
      Instruction *copy = offset->clone();
      copy->insertBefore(cast<Instruction>(use.getUser()));
      use.set(copy);
    }
    if (offset->use_empty()) offset->eraseFromParent();
  }
}

bool writes_zeros(const Instruction &user) {
  const Value *written = nullptr;
  if (auto *fill = dyn_cast<MemSetInst>(&user)) written = fill->getValue();
  if (auto *store = dyn_cast<StoreInst>(&user)) written = store->getValueOperand();
  return isa_and_nonnull<Constant>(written) && cast<Constant>(written)->isNullValue();
}

struct Uses {
  SmallSetVector<const Region *, 2> regions;
  std::vector<Instruction *> lifetime;
  // Outside any region, and harmless.
  std::vector<Instruction *> zeroing;
  bool ordinary = false;
};

Uses uses_of(AllocaInst &local, ArrayRef<Region> regions) {
  Uses uses;
  SetVector<Value *> pointers;
  pointers.insert(&local);
  for (size_t i = 0; i < pointers.size(); i++) {
    for (Use &use : pointers[i]->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      auto *region = find_if(regions, [&](const Region &each) { return each.holds(user); });
      if (derives(*user, use.getOperandNo())) pointers.insert(user);
      if (user->isLifetimeStartOrEnd()) {
        uses.lifetime.push_back(user);
      } else if (region != regions.end()) {
        uses.regions.insert(region);
      } else if (writes_zeros(*user)) {
        uses.zeroing.push_back(user);
      } else if (auto *offset = dyn_cast<GEPOperator>(user)) {
        uses.ordinary |= !offset->hasAllConstantIndices();
      } else {
        uses.ordinary = true;
      }
    }
  }
  return uses;
}

bool leads_to(const Region &region, BasicBlock *target,
              const SmallPtrSetImpl<BasicBlock *> &stops) {
  SetVector<BasicBlock *> reached;
  reached.insert(region.blocks.front());
  for (size_t i = 0; i < reached.size(); i++) {
    if (stops.count(reached[i])) continue;
    for (BasicBlock *next : successors(reached[i])) reached.insert(next);
  }
  return reached.count(target);
}

// Whether the one region that uses it can run again before its life ends.
bool outlasts(const Region &region, const Uses &uses) {
  SmallPtrSet<BasicBlock *, 4> ends;
  for (Instruction *mark : uses.lifetime) ends.insert(mark->getParent());
  return leads_to(region, region.enter->getParent(), ends);
}

void erase_all(ArrayRef<Instruction *> instructions) {
  for (Instruction *each : instructions) {
    SmallVector<WeakTrackingVH> operands(each->operand_values());
    each->eraseFromParent();
    erase_if(operands, [](Value *operand) { return !isa<GetElementPtrInst>(operand); });
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(operands);
  }
}

void move_to_stack(AllocaInst &local, const Region &region, bool zeroed) {
  local.moveBefore(&region.blocks.front()->front());
  IRBuilder<> after(local.getNextNode());
  if (zeroed) after.CreateMemSet(&local, after.getInt8(0), bytes_of(local), local.getAlign());
}

// void release(void **home) { if (*home) { a shred that frees the block } }
Function *make_release(Function &parent, int pool) {
  LLVMContext &context = parent.getContext();
  auto *type = FunctionType::get(Type::getVoidTy(context), PointerType::get(context, 0), false);
  Function *release = Function::Create(type, GlobalValue::InternalLinkage,
                                       parent.getName() + ".release", parent.getParent());
  for (StringRef name : {"target-cpu", "target-features"}) {
    if (parent.hasFnAttribute(name)) release->addFnAttr(parent.getFnAttribute(name));
  }
  IRBuilder<> at(BasicBlock::Create(context, "", release));
  Value *made = at.CreateIsNotNull(at.CreateLoad(at.getPtrTy(), release->getArg(0)));
  at.SetInsertPoint(SplitBlockAndInsertIfThen(made, at.CreateRetVoid(), false));
  enter_automatically(at, pool);
  call(at, "__shred_release", {release->getArg(0)});
  call(at, "shred_exit", {}, at.getInt32Ty());
  return release;
}

Function *move_to_block(AllocaInst &local, ArrayRef<const Region *> regions) {
  Function &function = *local.getFunction();
  AllocaInst *home = new_local(function, local.getType());
  IRBuilder<>(function.getEntryBlock().getTerminator())
      .CreateStore(ConstantPointerNull::get(local.getType()), home);
  for (const Region *region : regions) {
    IRBuilder<> at(&region->blocks.front()->front());
    at.SetCurrentDebugLocation(region->enter->getDebugLoc());
    Value *address = pool_variable(at, home, bytes_of(local), local.getAlign(), nullptr);
    local.replaceUsesWithIf(address, [&](Use &use) { return region->holds(use.getUser()); });
  }
  local.eraseFromParent();

  Function *release = make_release(function, regions.front()->pool);
  for (BasicBlock &block : function) {
    if (!isa<ReturnInst>(block.getTerminator())) continue;
    IRBuilder<>(block.getTerminator()).CreateCall(release, home);
  }
  return release;
}

}  // namespace

std::vector<Function *> move_locals(Function &function, ArrayRef<Region> regions) {
  std::vector<AllocaInst *> locals;
  for (Instruction &each : function.getEntryBlock()) {
    if (auto *local = dyn_cast<AllocaInst>(&each); local && local->isStaticAlloca()) {
      locals.push_back(local);
    }
  }

  std::vector<Function *> releases;
  for (AllocaInst *local : locals) {
    sink_constant_offsets(*local);
    Uses uses = uses_of(*local, regions);
    if (uses.regions.empty()) continue;

    const Region &first = *uses.regions.front();
    bool fleeting = uses.regions.size() == 1 && !outlasts(first, uses);
    MDNode *mark = local->getMetadata(kSensitive);
    bool stays =
        uses.ordinary || (mark && pool_of(mark) != first.pool) ||
        any_of(uses.regions, [&](const Region *region) {
          // A block is zero when it is made, but nothing outside can clear it again.
          return region->pool != first.pool ||
                 (!fleeting && any_of(uses.zeroing, [&](Instruction *each) {
                   return leads_to(*region, each->getParent(), SmallPtrSet<BasicBlock *, 1>());
                 }));
        });
    erase_all(uses.lifetime);
    if (stays) continue;

    erase_all(uses.zeroing);
    if (fleeting) {
      move_to_stack(*local, first, !uses.zeroing.empty());
    } else {
      releases.push_back(move_to_block(*local, uses.regions.getArrayRef()));
    }
  }
  return releases;
}

Value *pool_variable(IRBuilder<> &at, Value *home, uint64_t size, Align alignment, Value *initial) {
  IntegerType *number = size_type(*at.GetInsertBlock()->getModule());
  return call(at, "__shred_variable",
              {home, ConstantInt::get(number, size), ConstantInt::get(number, alignment.value()),
               initial ? initial : ConstantPointerNull::get(at.getPtrTy())},
              at.getPtrTy());
}

void enter_automatically(IRBuilder<> &at, int pool) {
  call(at, "shred_enter", {at.getInt32(pool)}, at.getInt32Ty())
      ->addFnAttr(Attribute::get(at.getContext(), kAutomatic));
}

}  // namespace shreds
