// SPDX-License-Identifier: MIT
#include "marks.h"

namespace shreds {
namespace {

StringRef text_of(const Value *pointer) {
  StringRef text;
  return getConstantStringInfo(pointer, text) ? text : "";
}

// A row of the table and a call of the intrinsic have the same operands: what is marked, the kind
// of mark, its file, its line and its arguments.
void refuse(const User &mark, Report &report, const Twine &why) {
  report.error(text_of(mark.getOperand(2)), cast<ConstantInt>(mark.getOperand(3))->getSExtValue(),
               why);
}

// The pool and, for a loan, the path.
MDNode *arguments_of(const User &mark, Report &report) {
  Constant *values = cast<GlobalVariable>(mark.getOperand(4))->getInitializer();
  auto *pool = cast<ConstantInt>(values->getAggregateElement(0U));
  std::vector<Metadata *> parts = {ConstantAsMetadata::get(pool)};
  if (pool->isNegative()) {
    refuse(mark, report, "a pool's number is from 0 up, and not " + Twine(pool->getSExtValue()));
  }
  if (Constant *path = values->getAggregateElement(1)) {
    parts.push_back(MDString::get(pool->getContext(), text_of(path)));
    if (!text_of(path).starts_with("/")) {
      refuse(mark, report,
             "SHRED_LEND needs the plug-in's absolute path in the guest, and not '" +
                 text_of(path) + "'");
    }
  }
  return MDNode::get(pool->getContext(), parts);
}

void read_global_annotations(Module &module, Report &report) {
  GlobalVariable *table = module.getNamedGlobal("llvm.global.annotations");
  if (!table) return;
  for (Value *row : table->getInitializer()->operands()) {
    auto field = [&](unsigned index) { return cast<Constant>(row)->getAggregateElement(index); };
    StringRef kind = text_of(field(1));
    if (auto *function = dyn_cast<Function>(field(0)); function && kind == "shred.callable") {
      function->addFnAttr(kCallable);
    } else if (auto *variable = dyn_cast<GlobalVariable>(field(0));
               variable && kind == kSensitive) {
      if (variable->isThreadLocal()) {
        refuse(*cast<User>(row), report,
               "the sensitive variable " + quoted(*variable) + " is thread-local");
      }
      variable->setMetadata(kSensitive, arguments_of(*cast<User>(row), report));
    } else if (kind == kLend || kind == kBorrow) {
      module.getOrInsertNamedMetadata(kind)->addOperand(arguments_of(*cast<User>(row), report));
    } else if (kind.starts_with("shred.")) {
      refuse(*cast<User>(row), report,
             quoted(*field(0)) + " cannot have this mark: SHRED_SENSITIVE is for a " +
                 "variable, and SHRED_CALLABLE for a function");
    }
  }
  // No code is made from it, and it would count as a use of each address.
  table->eraseFromParent();
}

}  // namespace

void read_annotations(Module &module, Report &report) {
  read_global_annotations(module, report);
  for (Function &function : module) {
    for (Instruction &each : make_early_inc_range(instructions(function))) {
      auto *mark = dyn_cast<IntrinsicInst>(&each);
      if (!mark || !mark->getCalledFunction()->getName().contains(".annotation") ||
          mark->arg_size() < 5 || text_of(mark->getArgOperand(1)) != kSensitive) {
        continue;
      }
      auto *local = dyn_cast<AllocaInst>(mark->getArgOperand(0));
      bool is_parameter = local && any_of(local->users(), [](User *user) {
                            return isa<StoreInst>(user) && isa<Argument>(user->getOperand(0)) &&
                                   !cast<StoreInst>(user)->getDebugLoc();
                          });
      if (!local || !local->isStaticAlloca() || is_parameter || !mark->getType()->isVoidTy()) {
        if (DISubprogram *scope = function.getSubprogram(); scope && is_parameter) {
          mark->setDebugLoc(DILocation::get(module.getContext(), scope->getLine(), 1, scope));
        }
        report.error(mark,
                     "SHRED_SENSITIVE is for a whole variable of fixed size, and not for a "
                     "member or a parameter");
        continue;
      }
      local->setMetadata(kSensitive, arguments_of(*mark, report));
      mark->eraseFromParent();
    }
  }
}

void resolve_builtins(Function &function, bool inside) {
  for (CallBase *each : calls_in(function, "shred_inside")) {
    each->replaceAllUsesWith(ConstantInt::get(each->getType(), inside));
    each->eraseFromParent();
  }
  for (CallBase *each : calls_in(function, "shred_one_of")) {
    IRBuilder<> at(each);
    Value *first = each->getArgOperand(0), *index = each->getArgOperand(2);
    Value *is_within = at.CreateICmpULT(index, each->getArgOperand(1));
    each->replaceAllUsesWith(
        at.CreateSelect(is_within, at.CreateAdd(first, index), at.getInt32(-1)));
    each->eraseFromParent();
  }
  for (CallBase *each : calls_in(function, "shred_export")) {
    Value *to = each->getArgOperand(0);
    // Or the optimiser could have the call that fills the source work in the target instead.
    IRBuilder<>(each)
        .CreateMemCpy(to, {}, each->getArgOperand(1), {}, each->getArgOperand(2),
                      /*isVolatile=*/true)
        ->setMetadata(kExported, MDNode::get(each->getContext(), {}));
    each->replaceAllUsesWith(to);
    each->eraseFromParent();
  }
}

void drop_wiped_marks(Module &module) {
  for (CallBase *each : calls_in(module, "shred_wiped")) {
    each->replaceAllUsesWith(each->getArgOperand(0));
    each->eraseFromParent();
  }
}

}  // namespace shreds
