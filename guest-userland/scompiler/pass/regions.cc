// SPDX-License-Identifier: MIT
#include "regions.h"

#include "shape.h"

namespace shreds {
namespace {

// Gives the result of an entry that failed, with a range that constants can be folded by.
constexpr StringLiteral kFailure = "__shred_failure";
// Metadata on the code that looks at an entry's result.
constexpr StringLiteral kTest = "shred.test";
constexpr size_t kMaxPathNotes = 6;

// After unfold(), either call is alone at the start of its block.
bool starts_with(const BasicBlock *block, StringRef name) {
  return any_of(*block, [&](const Instruction &each) { return is_call_of(&each, name); });
}

// shred_call(pool, fn, arg) is: result = shred_enter(pool); if (!result) { fn(arg); shred_exit(); }
void expand(CallBase *whole) {
  IRBuilder<> at(whole);
  Value *result = call(at, "shred_enter", {whole->getArgOperand(0)}, at.getInt32Ty());
  at.SetInsertPoint(SplitBlockAndInsertIfThen(at.CreateIsNull(result), whole, false));
  at.SetCurrentDebugLocation(whole->getDebugLoc());
  at.CreateCall(FunctionType::get(at.getVoidTy(), at.getPtrTy(), false), whole->getArgOperand(1),
                whole->getArgOperand(2));
  call(at, "shred_exit", {}, at.getInt32Ty());
  whole->replaceAllUsesWith(result);
  whole->eraseFromParent();
}

std::vector<CallBase *> plain_calls(Function &function, StringRef name) {
  for (CallBase *each : calls_in(function, name)) {
    if (auto *invoke = dyn_cast<InvokeInst>(each)) changeToCall(invoke);
  }
  return calls_in(function, name);
}

// The blocks that `first` leads to, up to and with those that enter or exit a shred.
SetVector<BasicBlock *> stretch(BasicBlock *first,
                                DenseMap<BasicBlock *, BasicBlock *> *came_from = nullptr) {
  SetVector<BasicBlock *> blocks;
  blocks.insert(first);
  for (size_t i = 0; i < blocks.size(); i++) {
    if (starts_with(blocks[i], "shred_enter") || starts_with(blocks[i], "shred_exit")) continue;
    for (BasicBlock *next : successors(blocks[i])) {
      if (blocks.insert(next) && came_from) (*came_from)[next] = blocks[i];
    }
  }
  return blocks;
}

// A copy of the stretch for a thread that is in a shred, or whose entry has failed.
BasicBlock *copy_stretch(BasicBlock *first, bool inside) {
  ValueToValueMapTy copies;
  SmallVector<BasicBlock *> made;
  for (BasicBlock *block : stretch(first)) {
    bool enters = starts_with(block, "shred_enter"), exits = starts_with(block, "shred_exit");
    if (enters && !inside) continue;
    copies[block] = made.emplace_back(CloneBasicBlock(block, copies, "", block->getParent()));
    if (inside ? enters : exits) changeToUnreachable(made.back()->getTerminator());
  }
  // Where an exit leads is ordinary code, even if the shred can reach the same block.
  std::vector<std::pair<Instruction *, BasicBlock *>> ways_out;
  for (BasicBlock *block : made) {
    if (BasicBlock *next = block->getSingleSuccessor(); next && starts_with(block, "shred_exit")) {
      ways_out.push_back({block->getTerminator(), next});
    }
  }
  remapInstructionsInBlocks(made, copies);
  for (auto [branch, next] : ways_out) branch->setSuccessor(0, next);
  return made.front();
}

void refuse_at(Instruction *first, Value *error, const Instruction &enter) {
  IRBuilder<> at(first);
  at.SetCurrentDebugLocation(enter.getDebugLoc());
  call(at, "__shred_refused", {error, place_text(at, enter)});
  changeToUnreachable(first);
}

// Before constants hide which they are.
void mark_tests(CallBase &enter) {
  SetVector<User *> tests(enter.user_begin(), enter.user_end());
  for (size_t i = 0; i < tests.size(); i++) {
    auto *test = cast<Instruction>(tests[i]);
    test->setMetadata(kTest, MDNode::get(enter.getContext(), {}));
    if (!test->mayReadOrWriteMemory()) tests.insert(test->user_begin(), test->user_end());
  }
}

// Whether it is more than a jump, or a test of the result that is given none of the shred's data.
bool is_work(const Instruction &step) {
  if (isa<PHINode>(step) || step.isLifetimeStartOrEnd() || is_call_of(&step, kFailure))
    return false;
  if (isa<BranchInst>(step) && step.getNumSuccessors() == 1) return false;
  return !step.hasMetadata(kTest) || any_of(step.operand_values(), [](const Value *each) {
    return each->getType()->isPointerTy() && !isa<Constant>(each);
  });
}

void unfold(Function &function) {
  confine_jumps(function);
  for (CallBase *each : plain_calls(function, "shred_call")) expand(each);
  std::vector<CallBase *> entries = plain_calls(function, "shred_enter");
  std::vector<CallBase *> exits = plain_calls(function, "shred_exit");
  for (CallBase *exit : exits) exit->replaceAllUsesWith(ConstantInt::get(exit->getType(), 0));

  std::vector<AllocaInst *> results;
  for (CallBase *enter : entries) {
    results.push_back(enter->use_empty() ? nullptr : new_local(function, enter->getType()));
    if (!results.back()) continue;
    mark_tests(*enter);
    IRBuilder<> after(enter->getNextNode());
    enter->replaceAllUsesWith(after.CreateLoad(enter->getType(), results.back()));
  }
  for (CallBase *each : concat<CallBase *>(entries, exits)) {
    SplitBlock(SplitBlock(each->getParent(), each), each->getNextNode());
  }
  demote(function);

  for (auto [enter, result] : zip(entries, results)) {
    BasicBlock *block = enter->getParent(), *next = block->getSingleSuccessor();
    IRBuilder<> in(BasicBlock::Create(function.getContext(), "", &function));
    IRBuilder<> failed(BasicBlock::Create(function.getContext(), "", &function));
    in.SetCurrentDebugLocation(enter->getDebugLoc());
    if (result) in.CreateStore(in.getInt32(0), result);
    in.CreateBr(copy_stretch(next, true));

    CallInst *error = call(failed, kFailure, {enter}, enter->getType());
    error->setMetadata(
        LLVMContext::MD_range,
        MDBuilder(function.getContext()).createRange(APInt(32, -4095), APInt(32, 0)));
    if (result) {
      failed.CreateStore(error, result);
      failed.CreateBr(copy_stretch(next, false));
    } else {
      refuse_at(failed.CreateUnreachable(), error, *enter);
    }

    IRBuilder<> end(block->getTerminator());
    end.CreateCondBr(end.CreateIsNull(enter), in.GetInsertBlock(), failed.GetInsertBlock());
    block->getTerminator()->eraseFromParent();
  }
  fold(function);
}

BasicBlock *branch_of(const CallBase &enter, unsigned side) {
  return enter.getParent()->getTerminator()->getSuccessor(side);
}

// A failed entry stops the program where it could only go on through the shred's code to its exit.
// The program's own tests of the result come first, since they may end it in their own way.
void close_failure(CallBase &enter) {
  SetVector<BasicBlock *> blocks = stretch(branch_of(enter, 1));
  auto leading_to = [&](auto is_end) {
    SetVector<BasicBlock *> found;
    for (BasicBlock *block : make_filter_range(blocks, is_end)) found.insert(block);
    for (size_t i = 0; i < found.size(); i++) {
      for (BasicBlock *before : predecessors(found[i])) {
        if (blocks.count(before) && !starts_with(before, "shred_enter")) found.insert(before);
      }
    }
    return found;
  };
  auto doomed = leading_to([](BasicBlock *block) { return starts_with(block, "shred_exit"); });
  doomed.set_subtract(leading_to([](BasicBlock *block) {
    return starts_with(block, "shred_enter") || isa<ReturnInst>(block->getTerminator());
  }));
  for (BasicBlock *block : doomed) {
    if (auto work = find_if(*block, is_work); work != block->end())
      refuse_at(&*work, &enter, enter);
  }
}

Remarks path_to(BasicBlock *last, const DenseMap<BasicBlock *, BasicBlock *> &came_from) {
  Remarks notes;
  for (BasicBlock *block = came_from.lookup(last); block && notes.size() < kMaxPathNotes;
       block = came_from.lookup(block)) {
    Instruction *end = block->getTerminator();
    // A return statement is a jump to the function's end.
    bool is_return = notes.empty() && isa<ReturnInst>(last->getTerminator());
    if (end->getDebugLoc() && (is_return || end->getNumSuccessors() > 1)) {
      notes.insert(notes.begin(), {end, "on the path through here"});
    }
  }
  return notes;
}

// Null unless the number is a constant, or comes from SHRED_ONE_OF with the same range on each
// path.
std::optional<Pools> pools_in(Value *number) {
  std::optional<Pools> found;
  SetVector<Value *> pending;
  pending.insert(number);
  if (auto *fixed = dyn_cast<ConstantInt>(number)) return Pools{int(fixed->getSExtValue())};
  for (size_t i = 0; i < pending.size(); i++) {
    if (auto *phi = dyn_cast<PHINode>(pending[i])) {
      pending.insert(phi->value_op_begin(), phi->value_op_end());
      continue;
    }
    if (!is_call_of(pending[i], "shred_one_of")) return std::nullopt;
    auto *first = dyn_cast<ConstantInt>(cast<CallBase>(pending[i])->getArgOperand(0));
    auto *count = dyn_cast<ConstantInt>(cast<CallBase>(pending[i])->getArgOperand(1));
    if (!first || !count) return std::nullopt;
    Pools pools{int(first->getSExtValue()), int(count->getSExtValue())};
    if (std::exchange(found, pools).value_or(pools) != pools) return std::nullopt;
  }
  return found;
}

Region gather(CallBase &enter, Report &report) {
  std::optional<Pools> pools = pools_in(enter.getArgOperand(0));
  if (!pools) {
    report.error(&enter,
                 "the pool's number is not a constant. To choose among pools, use SHRED_ONE_OF "
                 "with a constant first pool and count",
                 {{dyn_cast<Instruction>(enter.getArgOperand(0)), "it comes from here"}});
  } else if (pools->first < 0) {
    report.error(&enter, "a pool's number is from 0 up, and not " + Twine(pools->first));
  } else if (pools->count < 1 || pools->count - 1 > INT_MAX - pools->first) {
    report.error(&enter, "SHRED_ONE_OF cannot have " + Twine(pools->count) + " pools from " +
                             Twine(pools->first) + " on");
  }

  DenseMap<BasicBlock *, BasicBlock *> came_from;
  Region region{&enter, pools.value_or(Pools{}), stretch(branch_of(enter, 0), &came_from), {}};
  for (BasicBlock *block : region.blocks) {
    for (Instruction &each : *block) {
      if (is_call_of(&each, "shred_exit")) {
        region.exits.push_back(cast<CallBase>(&each));
      } else if (is_call_of(&each, "shred_enter")) {
        Remarks notes = path_to(block, came_from);
        notes.insert(notes.begin(), {&enter, "the outer shred starts here"});
        report.error(&each, "nested shred: this entry is reached inside a shred", notes);
      } else if (isa<ReturnInst>(each)) {
        Remarks notes = path_to(block, came_from);
        notes.push_back({&each, quoted(*each.getFunction()) + " returns here"});
        report.error(&enter, "unclosed shred: a path leaves the function without shred_exit()",
                     notes);
      }
    }
  }
  return region;
}

}  // namespace

std::vector<Region> separate_regions(Function &function, Report &report) {
  unfold(function);
  // Those that no shred leads to. The rest are copies that end in `unreachable`.
  auto entries = [&] {
    std::vector<CallBase *> found = calls_in(function, "shred_enter");
    erase_if(found, [](CallBase *each) { return succ_empty(each->getParent()); });
    return found;
  };
  for (CallBase *enter : entries()) close_failure(*enter);
  for (CallBase *error : calls_in(function, kFailure)) {
    error->replaceAllUsesWith(error->getArgOperand(0));
    error->eraseFromParent();
  }
  EliminateUnreachableBlocks(function);

  std::vector<Region> regions;
  for (CallBase *enter : entries()) regions.push_back(gather(*enter, report));
  for (CallBase *exit : calls_in(function, "shred_exit")) {
    if (none_of(regions, [&](const Region &region) { return region.holds(exit); })) {
      report.error(exit, "unpaired shred_exit(): a path reaches it with no shred_enter() in " +
                             quoted(function));
    }
  }
  return report.failed() ? std::vector<Region>() : regions;
}

}  // namespace shreds
