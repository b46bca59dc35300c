// SPDX-License-Identifier: MIT
#include "outline.h"

#include "cleanups.h"
#include "escape.h"
#include "locals.h"

namespace shreds {
namespace {

constexpr StringLiteral kBorders[] = {"shred_enter", "shred_exit", "shred_call"};

// Where the value is needed: for a phi, that is at the end of the block before.
BasicBlock *block_of(const Use &use) {
  auto *phi = dyn_cast<PHINode>(use.getUser());
  return phi ? phi->getIncomingBlock(use) : cast<Instruction>(use.getUser())->getParent();
}

// A saved stack pointer means nothing on the other stack. Where the scope of an array of variable
// length crosses the border, the other side goes back to its own pointer as it was at the entry.
void separate_stack_pointers(const Region &region) {
  SetVector<Instruction *> saved;
  for (CallBase *save : calls_in(*region.enter->getFunction(), "llvm.stacksave.p0")) {
    saved.insert(save);
  }
  for (size_t i = 0; i < saved.size(); i++) {
    bool is_inside = region.holds(saved[i]);
    IRBuilder<> other_side(is_inside ? region.enter : region.blocks.front()->getTerminator());
    for (User *user : saved[i]->users()) {
      if (auto *phi = dyn_cast<PHINode>(user)) saved.insert(phi);
    }
    Value *own = other_side.CreateStackSave();
    saved[i]->replaceUsesWithIf(own,
                                [&](Use &use) { return region.holds(use.getUser()) != is_inside; });
    RecursivelyDeleteTriviallyDeadInstructions(own);
  }
}

// The region's function will have no variable arguments, so it copies a list that starts outside.
void start_lists_outside(const Region &region) {
  Function &function = *region.enter->getFunction();
  for (CallBase *start : calls_in(function, "llvm.va_start.p0")) {
    if (!region.holds(start)) continue;
    IRBuilder<> outside(region.enter);
    // As large as a va_list on either architecture.
    Value *list = new_local(function, ArrayType::get(outside.getPtrTy(), 3));
    outside.CreateIntrinsic(Intrinsic::vastart, list->getType(), list);
    IRBuilder<>(start).CreateIntrinsic(Intrinsic::vacopy, list->getType(),
                                       {start->getArgOperand(0), list});
    start->eraseFromParent();
  }
}

class Outliner {
 public:
  Outliner(Region &region, Report &report)
      : region_(region), report_(report), parent_(*region.enter->getFunction()) {}

  void run() {
    separate_stack_pointers(region_);
    start_lists_outside(region_);
    for (CallBase *exit : region_.exits) {
      BasicBlock *last = exit->getParent();
      landings_.push_back(SplitBlock(last, last->getTerminator()));
    }
    find_crossing_values();
    make_frame();
    pass_inputs();
    pass_outputs();
    extract();
  }

 private:
  void find_crossing_values() {
    for (BasicBlock *block : region_.blocks) {
      for (Instruction &each : *block) {
        for (Value *operand : each.operands()) {
          if (isa<Argument, Instruction>(operand) && !region_.holds(operand)) {
            inputs_.insert(operand);
          }
        }
        if (any_of(each.users(), [&](User *user) { return !region_.holds(user); })) {
          outputs_.push_back(&each);
        }
        if (auto *local = dyn_cast<AllocaInst>(&each)) refuse_later_use(*local);
      }
    }
  }

  void refuse_later_use(AllocaInst &local) {
    for (Value *pointer : reach_of(local).values) {
      // Another local that only holds the address may be used, as long as that is not loaded.
      Value *root = getUnderlyingObject(pointer, 0);
      if (isa<AllocaInst>(root) && root != &local) continue;
      for (User *user : pointer->users()) {
        if (region_.holds(user) || isa<ICmpInst, PHINode, PtrToIntInst>(user) ||
            !pointer->getType()->isPointerTy())
          continue;
        return report_.error(cast<Instruction>(user),
                             "this memory is on the secure stack, but is used after the shred",
                             {{region_.enter, "it is made in the shred that starts here"}});
      }
    }
  }

  // The number of the exit that was taken, then the inputs, then the outputs.
  void make_frame() {
    std::vector<Type *> fields = {Type::getInt32Ty(parent_.getContext())};
    for (Value *each : inputs_) fields.push_back(each->getType());
    for (Value *each : outputs_) fields.push_back(each->getType());
    frame_ = new_local(parent_, StructType::get(parent_.getContext(), fields));
  }

  Value *field(IRBuilder<> &at, unsigned index) {
    return at.CreateStructGEP(frame_->getAllocatedType(), frame_, index);
  }

  void pass_inputs() {
    IRBuilder<> before(region_.enter), inside(&region_.blocks.front()->front());
    // So that the frame is a parameter even if nothing is in it.
    field(inside, 0);
    for (auto each : enumerate(inputs_)) {
      Value *input = each.value();
      before.CreateStore(input, field(before, 1 + each.index()));
      Value *copy = inside.CreateLoad(input->getType(), field(inside, 1 + each.index()));
      input->replaceUsesWithIf(copy, [&](Use &use) { return region_.holds(use.getUser()); });
    }
  }

  // An exit stores only what is still needed, for the rest may be secret.
  bool is_needed(Instruction &output, const SetVector<BasicBlock *> &later) {
    return any_of(output.uses(), [&](Use &use) { return later.count(block_of(use)); });
  }

  SetVector<BasicBlock *> blocks_after(BasicBlock *landing) {
    SetVector<BasicBlock *> later;
    later.insert(landing);
    for (size_t i = 0; i < later.size(); i++) {
      for (BasicBlock *next : successors(later[i])) {
        if (!region_.blocks.count(next)) later.insert(next);
      }
    }
    return later;
  }

  void pass_outputs() {
    if (region_.exits.empty()) return;
    unsigned first = 1 + inputs_.size();
    IRBuilder<> resume(BasicBlock::Create(parent_.getContext(), "", &parent_));
    resume.SetCurrentDebugLocation(region_.enter->getDebugLoc());

    for (auto each : enumerate(region_.exits)) {
      CallBase *exit = each.value();
      SetVector<BasicBlock *> later = blocks_after(landings_[each.index()]);
      IRBuilder<> at(exit);
      at.CreateStore(at.getInt32(each.index()), field(at, 0));
      for (auto output : enumerate(outputs_)) {
        if (!is_needed(*output.value(), later)) continue;
        StoreInst *store = at.CreateStore(output.value(), field(at, first + output.index()));
        const DebugLoc &made = output.value()->getDebugLoc();
        if (made && made.getLine()) store->setDebugLoc(made);
      }
    }
    for (CallBase *exit : region_.exits) {
      exit->getParent()->getTerminator()->setSuccessor(0, resume.GetInsertBlock());
      exit->eraseFromParent();
    }

    for (auto each : enumerate(outputs_)) {
      Value *copy = resume.CreateLoad(each.value()->getType(), field(resume, first + each.index()));
      each.value()->replaceUsesWithIf(copy,
                                      [&](Use &use) { return !region_.holds(use.getUser()); });
    }
    SwitchInst *choice =
        resume.CreateSwitch(resume.CreateLoad(resume.getInt32Ty(), field(resume, 0)), landings_[0]);
    for (size_t i = 1; i < landings_.size(); i++) choice->addCase(resume.getInt32(i), landings_[i]);
  }

  void extract() {
    BasicBlock *first = region_.blocks.front();
    CodeExtractor extractor(region_.blocks.getArrayRef(), nullptr, false, nullptr, nullptr, nullptr,
                            false, true, nullptr, "region");
    Function *made = extractor.extractCodeRegion(CodeExtractorAnalysisCache(parent_));
    if (!made) {
      return report_.error(region_.enter,
                           "this shred cannot become a function of its own. Move "
                           "its asm goto into a function that it calls");
    }
    for (Instruction &each : make_early_inc_range(*first)) {
      auto *local = dyn_cast<AllocaInst>(&each);
      if (local && isa<Constant>(local->getArraySize())) {
        local->moveBefore(&made->getEntryBlock().front());
      }
    }
    made->removeFnAttr(Attribute::AlwaysInline);
    made->removeFnAttr(kCallable);
    made->addFnAttr(Attribute::NoInline);
    made->addFnAttr(kRegion, std::to_string(region_.pools.first));
    made->addFnAttr(kPoolCount, std::to_string(region_.pools.count));
    if (region_.enter->hasFnAttr(kAutomatic)) made->addFnAttr(kAutomatic);
    cast<Instruction>(made->user_back())->eraseFromParent();

    IRBuilder<> at(region_.enter);
    Value *pool = region_.enter->getArgOperand(0);
    region_.enter->replaceAllUsesWith(call(at, kRun, {made, frame_, pool}, at.getInt32Ty()));
    region_.enter->eraseFromParent();
  }

  Region &region_;
  Report &report_;
  Function &parent_;
  // For each exit, the ordinary block that it leads to.
  std::vector<BasicBlock *> landings_;
  SetVector<Value *> inputs_;
  std::vector<Instruction *> outputs_;
  AllocaInst *frame_ = nullptr;
};

std::string hidden_name(StringRef border) { return (border + ".bound").str(); }

SetVector<Function *> functions_with_shreds(Module &module, Report &report) {
  SetVector<Function *> functions;
  for (StringRef name : kBorders) {
    Function *border = module.getFunction(name);
    if (!border || !border->isDeclaration()) continue;
    for (Use &use : border->uses()) {
      auto *user = dyn_cast<CallBase>(use.getUser());
      if (!user || !user->isCallee(&use)) {
        report.error(a_use_of(*use.getUser()),
                     "the address of " + name + "() is taken, but it can only be called directly");
      }
    }
  }
  for (Function &function : module) {
    if (any_of(kBorders, [&](StringRef name) {
          return module.getFunction(name) && !calls_in(function, name).empty();
        })) {
      functions.insert(&function);
    }
  }
  return functions;
}

}  // namespace

void check_pairs(Module &module, Report &report) {
  SetVector<Function *> functions = functions_with_shreds(module, report);
  if (functions.empty()) return;
  for (Function *function : functions) separate_cleanups(*function);
  std::unique_ptr<Module> copy = CloneModule(module);
  for (Function *function : functions_with_shreds(*copy, report)) {
    separate_regions(*function, report);
  }
  for (StringRef name : kBorders) {
    Function *border = module.getFunction(name);
    if (border && border->isDeclaration()) border->setName(hidden_name(name));
  }
}

void outline_shreds(Module &module, Report &report) {
  for (StringRef name : kBorders) {
    Function *hidden = module.getFunction(hidden_name(name));
    if (!hidden) continue;
    hidden->replaceAllUsesWith(
        module.getOrInsertFunction(name, hidden->getFunctionType()).getCallee());
    hidden->eraseFromParent();
  }
  SetVector<Function *> functions = functions_with_shreds(module, report);
  for (size_t i = 0; i < functions.size(); i++) {
    std::vector<Region> regions = separate_regions(*functions[i], report);
    for (Function *helper : move_locals(*functions[i], regions, report)) functions.insert(helper);
    for (Region &region : regions) Outliner(region, report).run();
  }
  for (StringRef name : kBorders) {
    if (Function *border = module.getFunction(name); border && border->use_empty()) {
      if (border->isDeclaration()) border->eraseFromParent();
    }
  }
}

}  // namespace shreds
