// SPDX-License-Identifier: MIT
#include "closure.h"

#include "floating.h"
#include "library.h"
#include "marks.h"
#include "shape.h"

namespace shreds {
namespace {

constexpr StringLiteral kAllocators[] = {"malloc", "calloc", "realloc", "free", "strdup"};

// So that the code generator calls nothing of its own accord, and jumps through no table.
void confine(Function &function) {
  function.setSection(kSection);
  function.setComdat(nullptr);
  function.setLinkage(GlobalValue::InternalLinkage);
  for (auto kind :
       {Attribute::StackProtect, Attribute::StackProtectStrong, Attribute::StackProtectReq}) {
    function.removeFnAttr(kind);
  }
  function.removeFnAttr(kCallable);
  // The checks use memory even in a function that is declared const or pure.
  function.removeFnAttr(Attribute::Memory);
  // With this, a shift of 64 bits would be a call on ARM.
  function.removeFnAttr(Attribute::MinSize);
  function.addFnAttr("no-builtins");
  function.addFnAttr("nooutline");
  function.addFnAttr("no-jump-tables", "true");
  function.addFnAttr(Attribute::NoUnwind);
  if (Triple(function.getParent()->getTargetTriple()).isX86()) return;
  // One instruction set leaves one encoding of a call for the check of a return to know.
  StringRef features = function.getFnAttribute("target-features").getValueAsString();
  function.addFnAttr("target-features", (features + (features.empty() ? "" : ",") +
                                         "-thumb-mode,+hwdiv-arm,+read-tp-tpidruro")
                                            .str());
}

// -fno-builtin leaves these as calls.
bool make_intrinsic(CallBase &call, StringRef name) {
  if (name != "memcpy" && name != "memmove" && name != "memset") return false;
  IRBuilder<> at(&call);
  Value *to = call.getArgOperand(0), *from = call.getArgOperand(1), *size = call.getArgOperand(2);
  if (name == "memset") {
    at.CreateMemSet(to, at.CreateTrunc(from, at.getInt8Ty()), size, {});
  } else {
    at.CreateMemMove(to, {}, from, {}, size);
  }
  call.replaceAllUsesWith(to);
  call.eraseFromParent();
  return true;
}

class Closure {
 public:
  Closure(Module &module, PointsTo &points_to, Report &report)
      : module_(module), points_to_(points_to), report_(report) {}

  std::vector<Function *> run() {
    std::vector<CallBase *> runs = calls_in(module_, kRun);
    for (Function &function : module_) {
      if (function.hasFnAttribute(kCallable)) callable_.push_back(&function);
      if (function.hasFnAttribute(kRuntime)) inside(function, nullptr);
      if (!function.isDeclarationForLinker() && !function.hasFnAttribute(kRegion) &&
          !is_library(function)) {
        points_to_.add(function);
      }
    }

    std::vector<std::pair<CallBase *, Function *>> roots;
    for (CallBase *run : runs) {
      if (run->getFunction()->hasFnAttribute(kRegion)) continue;
      Function *region = inside(*cast<Function>(run->getArgOperand(0)), run);
      points_to_.add_copy(run->getArgOperand(1), region->getArg(0));
      roots.push_back({run, region});
    }
    do {
      for (; followed_ < members_.size(); followed_++) follow(*members_[followed_]);
    } while (add_targets());

    for (auto &[call, targets] : indirect_) close(*call, targets.empty());
    for (auto [run, region] : roots) {
      check_nesting(*run, *region);
      run->setArgOperand(0, region);
    }
    erase_if(members_, [](Function *each) { return each->hasFnAttribute(kRuntime); });
    return members_;
  }

 private:
  // Null if there is no code for it.
  Function *inside(Function &original, CallBase *caller) {
    Function *source = &original;
    if (original.isDeclarationForLinker()) {
      source = library_function(module_, original.getName());
      if (!source && original.isDeclaration()) return nullptr;
      if (!source) source = &original;
    }
    if (is_inside(*source)) return source;
    Function *&copy = copies_[source];
    if (copy) return copy;

    if (is_library(*source)) {
      copy = source;
    } else {
      confine_jumps(*source);
      ValueToValueMapTy values;
      copy = CloneFunction(source, values);
      copy->setName(source->getName() + ".inside");
    }
    confine(*copy);
    copy_parameters(*copy);
    first_caller_[copy] = caller;
    members_.push_back(copy);
    return copy;
  }

  Remarks calls_leading_to(Function *function) const {
    Remarks notes;
    while (CallBase *caller = first_caller_.lookup(function)) {
      notes.push_back({caller, is_call_of(caller, kRun) ? "in the shred that starts here"
                                                        : quoted(*function) + " is called here"});
      function = caller->getFunction();
    }
    return notes;
  }

  void redirect(CallBase &call, Function &callee) {
    pass_by_address(call);
    call.removeFnAttr(Attribute::Memory);
    if (Function *copy = inside(callee, &call)) return call.setCalledOperand(copy);
    bool allocates = is_contained(kAllocators, callee.getName());
    report_.error(&call,
                  "a shred calls " + quoted(callee) + ", which was not built by shred-cc into " +
                      "this program and is not in the in-shred libc" +
                      (allocates ? "; use spool_alloc() and spool_free()" : ""),
                  calls_leading_to(call.getFunction()));
  }

  // Whether the two shreds may be one is checked once the call graph is whole.
  void flatten(CallBase &run) {
    Function *region = cast<Function>(run.getArgOperand(0));
    IRBuilder<>(&run).CreateCall(region, run.getArgOperand(1));
    run.replaceAllUsesWith(ConstantInt::get(run.getType(), 0));
    run.eraseFromParent();
  }

  void follow(Function &function) {
    bool trusted = function.hasFnAttribute(kRuntime);
    if (!trusted) {
      for (BasicBlock &block : function) {
        if (auto *invoke = dyn_cast<InvokeInst>(block.getTerminator())) changeToCall(invoke);
        // Checks and clean-up go between the last call and the return.
        if (CallInst *last = block.getTerminatingMustTailCall()) last->setTailCall(false);
      }
      function.setPersonalityFn(nullptr);
      for (CallBase *run : calls_in(function, kRun)) flatten(*run);
      resolve_builtins(function, true);
      fold(function);
      lower_floating_point(function);
    }

    for (Instruction &each : make_early_inc_range(instructions(function))) {
      auto *call = dyn_cast<CallBase>(&each);
      for (Use &operand : each.operands()) {
        auto *constant = dyn_cast<Constant>(operand);
        if (constant && !trusted && !(call && call->isCallee(&operand))) note_mention(*constant);
      }
      if (!call || call->isInlineAsm() || isa<IntrinsicInst>(call)) continue;
      Function *callee = callee_of(call);
      if (!callee) {
        indirect_[call];
      } else if (!(trusted && callee->isDeclaration()) && !is_call_of(call, "shred_wiped") &&
                 !make_intrinsic(*call, library_name(callee))) {
        redirect(*call, *callee);
      }
    }
    if (!trusted) points_to_.add(function);
  }

  void note_mention(Constant &constant) {
    if (isa<ConstantData>(constant) || !seen_.insert(&constant).second) return;
    if (auto *function = dyn_cast<Function>(&constant)) return mentioned_.push_back(function);
    // The general model calls the loader.
    if (auto *variable = dyn_cast<GlobalVariable>(&constant);
        variable && variable->isThreadLocal()) {
      variable->setThreadLocalMode(GlobalValue::InitialExecTLSModel);
    }
    for (Value *part : constant.operand_values()) {
      if (auto *each = dyn_cast<Constant>(part)) note_mention(*each);
    }
  }

  std::vector<Function *> candidates(CallBase &call) {
    std::vector<Function *> found = callable_;
    PointsTo::Targets targets = points_to_.of(call.getCalledOperand());
    for (auto [object, offset] : targets.objects) {
      if (auto *function = dyn_cast<Function>(object)) found.push_back(function);
    }
    for (Function *function : mentioned_) {
      if (targets.known()) break;
      if (!function->isDeclaration() || library_function(module_, function->getName())) {
        found.push_back(function);
      }
    }
    erase_if(found,
             [&](Function *each) { return each->getFunctionType() != call.getFunctionType(); });
    return found;
  }

  // Each is `if (pointer == target) target's copy(...); else` ahead of the call.
  bool add_targets() {
    bool added = false;
    for (auto &[call, targets] : indirect_) {
      for (Function *target : candidates(*call)) {
        if (!targets.insert(target).second) continue;
        CallBase &direct = versionCallSite(*call, target, nullptr);
        direct.setCalledOperand(target);
        if (!make_intrinsic(direct, library_name(target))) {
          redirect(direct, *target);
          points_to_.add_call(direct);
        }
        added = true;
      }
    }
    return added;
  }

  void close(CallBase &call, bool has_no_target) {
    if (has_no_target && !is_library(*call.getFunction())) {
      report_.warning(&call,
                      "no target of this call is known, so it stops the shred. Mark the functions "
                      "that it may call SHRED_CALLABLE",
                      calls_leading_to(call.getFunction()));
    }
    IRBuilder<> at(&call);
    call_runtime(at, "__shred_bad_call", place_text(at, call));
    // What follows is dead, but the analysis still knows its values.
    call.replaceAllUsesWith(PoisonValue::get(call.getType()));
    points_to_.forget(call);
    call.eraseFromParent();
  }

  void check_nesting(CallBase &run, Function &outer) {
    MapVector<Function *, CallBase *> reached;
    reached[&outer] = &run;
    for (size_t i = 0; i < reached.size(); i++) {
      for (Instruction &each : instructions(reached.begin()[i].first)) {
        Function *callee = callee_of(&each);
        if (!callee || !is_inside(*callee) || callee->hasFnAttribute(kRuntime)) continue;
        reached.insert({callee, cast<CallBase>(&each)});
        if (!callee->hasFnAttribute(kRegion) ||
            (pools_of(*callee) == pools_of(outer) && pools_of(outer).count == 1 &&
             (callee->hasFnAttribute(kAutomatic) || outer.hasFnAttribute(kAutomatic)))) {
          continue;
        }
        Remarks notes;
        for (Function *step = each.getFunction(); step != &outer;) {
          notes.push_back({reached[step], quoted(*step) + " is called here"});
          step = reached[step]->getFunction();
        }
        notes.push_back({&run, "the outer shred starts here"});
        report_.error(&each, "nested shred: this entry is reached inside a shred", notes);
      }
    }
  }

  Module &module_;
  PointsTo &points_to_;
  Report &report_;
  std::vector<Function *> members_;
  size_t followed_ = 0;
  DenseMap<Function *, Function *> copies_;
  DenseMap<Function *, CallBase *> first_caller_;
  MapVector<CallBase *, SmallPtrSet<Function *, 4>> indirect_;
  std::vector<Function *> callable_;
  // Functions whose address the shreds' code takes, or finds in a variable that it names.
  std::vector<Function *> mentioned_;
  DenseSet<Constant *> seen_;
};

}  // namespace

std::vector<Function *> copy_reachable_code(Module &module, PointsTo &points_to, Report &report) {
  return Closure(module, points_to, report).run();
}

}  // namespace shreds
