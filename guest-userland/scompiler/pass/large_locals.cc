// SPDX-License-Identifier: MIT
#include "large_locals.h"

#include "copies.h"
#include "library.h"
#include "report.h"
#include "shape.h"

namespace shreds {
namespace {

// Half of the stack. The rest is for saved registers, recursion and small arrays of variable
// length.
constexpr uint64_t kBudgetBytes = 128 << 10;
// A smaller local is not worth a block.
constexpr uint64_t kSmallBytes = 512;

std::vector<AllocaInst *> locals_of(Function &function) {
  std::vector<AllocaInst *> found;
  for (Instruction &each : instructions(function)) {
    if (auto *local = dyn_cast<AllocaInst>(&each)) found.push_back(local);
  }
  return found;
}

bool is_in_a_loop(BasicBlock &block) {
  SetVector<BasicBlock *> later(succ_begin(&block), succ_end(&block));
  for (size_t i = 0; i < later.size(); i++) later.insert(succ_begin(later[i]), succ_end(later[i]));
  return later.count(&block);
}

class Fitter {
 public:
  void run(ArrayRef<Function *> functions) {
    for (Function *function : functions) depth_of(*function);
    for (Function *function : recursive_) {
      for (AllocaInst *local : locals_of(*function)) {
        if (size_on_stack(*local) > kSmallBytes) moved_.insert(local);
      }
    }
    for (Function *function : functions) {
      while (depth_of(*function).bytes > kBudgetBytes && depth_of(*function).largest) {
        moved_.insert(depth_of(*function).largest);
        depths_.clear();
      }
    }
    for (Function *function : recursive_) check_room(*function);
    for (Function *function : functions) give_blocks(*function);
  }

 private:
  // Of a function with the deepest chain of its callees.
  struct Depth {
    uint64_t bytes = 0;
    AllocaInst *largest = nullptr;
  };

  uint64_t size_on_stack(AllocaInst &local) const {
    return local.isStaticAlloca() && !moved_.count(&local) ? bytes_of(local) : 0;
  }

  Depth depth_of(Function &function) {
    if (auto known = depths_.find(&function); known != depths_.end()) return known->second;
    if (!open_.insert(&function)) {
      recursive_.insert(find(open_, &function), open_.end());
      return {};
    }
    Depth depth;
    for (Instruction &each : instructions(function)) {
      Function *callee = checked_callee(&each);
      if (Depth deeper = callee ? depth_of(*callee) : Depth{}; deeper.bytes > depth.bytes) {
        depth = deeper;
      }
    }
    for (AllocaInst *local : locals_of(function)) {
      uint64_t bytes = size_on_stack(*local);
      depth.bytes += bytes;
      if (bytes > (depth.largest ? bytes_of(*depth.largest) : kSmallBytes)) depth.largest = local;
    }
    open_.pop_back();
    return depths_[&function] = depth;
  }

  void check_room(Function &function) {
    Instruction &first = *function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
    auto call = find_if(instructions(function),
                        [&](Instruction &each) { return recursive_.count(checked_callee(&each)); });
    IRBuilder<> at(&first);
    Value *bytes = ConstantInt::get(size_type(*function.getParent()), depth_of(function).bytes);
    call_runtime(at, "__shred_need_stack", {bytes, place_text(at, *call)});
  }

  void give_blocks(Function &function) {
    std::vector<AllocaInst *> locals = locals_of(function);
    erase_if(locals, [&](AllocaInst *each) {
      if (each->isStaticAlloca()) return !moved_.count(each);
      // In a loop, even small ones add up.
      return isa<ConstantInt>(each->getArraySize()) && bytes_of(*each) <= kSmallBytes &&
             !is_in_a_loop(*each->getParent());
    });
    if (locals.empty()) return;

    PointerType *pointer = locals.front()->getType();
    AllocaInst *blocks = new_local(function, pointer);
    IRBuilder<>(blocks->getNextNode()).CreateStore(ConstantPointerNull::get(pointer), blocks);
    for (AllocaInst *local : locals) give_block(*local, blocks);
    at_scopes(
        function, [&](IRBuilder<> &at) { return at.CreateLoad(pointer, blocks); },
        [&](IRBuilder<> &at, Value *kept) {
          call_runtime(at, "__shred_free_blocks", {blocks, kept});
        },
        blocks);
    for (ReturnInst *end : returns_of(function)) {
      IRBuilder<> at(end);
      call_runtime(at, "__shred_free_blocks", {blocks, ConstantPointerNull::get(pointer)});
    }
  }

  // Only the runtime can tell whether an array of variable length fits.
  static void give_block(AllocaInst &local, Value *blocks) {
    for (User *user : to_vector(local.users())) {
      if (cast<Instruction>(user)->isLifetimeStartOrEnd())
        cast<Instruction>(user)->eraseFromParent();
    }
    IRBuilder<> at(&local);
    Value *size = size_of(at, local), *place = ConstantPointerNull::get(local.getType());
    Value *room = ConstantInt::get(size->getType(), 0);
    if (!local.isStaticAlloca()) {
      room = call_runtime(at, "__shred_room_for", size);
      place = at.Insert(new AllocaInst(at.getInt8Ty(), 0, room, local.getAlign()));
    }
    Value *alignment = ConstantInt::get(size->getType(), local.getAlign().value());
    const Instruction &user = local.use_empty() ? local : *cast<Instruction>(local.user_back());
    local.replaceAllUsesWith(call_runtime(
        at, "__shred_large_local", {blocks, place, room, size, alignment, place_text(at, user)}));
    local.eraseFromParent();
  }

  SetVector<Function *> open_, recursive_;
  DenseMap<Function *, Depth> depths_;
  DenseSet<AllocaInst *> moved_;
};

}  // namespace

void fit_stack(ArrayRef<Function *> functions) { Fitter().run(functions); }

}  // namespace shreds
