// SPDX-License-Identifier: MIT
#include "sensitive.h"

#include "escape.h"
#include "library.h"
#include "locals.h"
#include "shape.h"

namespace shreds {
namespace {

// By function and pool: local variables, and calls that give a static one's address.
using Variables = MapVector<std::pair<Function *, int>, std::vector<Instruction *>>;
using Instructions = SetVector<Instruction *>;

// What a shred can call, though the library has no such function.
constexpr StringLiteral kBuiltIn[] = {"memcpy",      "memmove",      "memset",
                                      "shred_enter", "shred_exit",   "shred_export",
                                      "shred_wiped", "shred_inside", "shred_one_of"};

// Replaces each use of `constant` in code by a value that `make` inserts ahead of that use.
void replace_in_code(Constant &constant, function_ref<Value *(IRBuilder<> &)> make) {
  for (User *user : SetVector<User *>(constant.user_begin(), constant.user_end())) {
    if (!isa<Instruction>(user)) continue;
    // A phi that names a block twice must have the same value for both.
    DenseMap<Instruction *, Value *> values;
    for (Use &use : user->operands()) {
      if (use != &constant) continue;
      auto *phi = dyn_cast<PHINode>(user);
      Instruction *place =
          phi ? phi->getIncomingBlock(use)->getTerminator() : cast<Instruction>(user);
      IRBuilder<> at(place);
      Value *&value = values[place];
      use.set(value = value ? value : make(at));
    }
  }
}

void store_parts(IRBuilder<> &at, Constant &value, Value *to) {
  if (value.isNullValue() || isa<UndefValue>(value)) return;
  if (!isa<ConstantStruct, ConstantArray>(value)) {
    at.CreateAlignedStore(&value, to, Align(1));
    return;
  }
  for (Use &part : value.operands()) {
    store_parts(at, *cast<Constant>(part),
                at.CreateConstGEP2_32(value.getType(), to, 0, part.getOperandNo()));
  }
}

// Clang initialises a local structure by copying a constant. One that holds the address of
// `variable` is replaced by stores.
void expand_initialisers(GlobalVariable &variable) {
  SetVector<User *> users(variable.user_begin(), variable.user_end());
  for (size_t i = 0; i < users.size(); i++) {
    if (isa<ConstantExpr, ConstantAggregate>(users[i])) {
      users.insert(users[i]->user_begin(), users[i]->user_end());
    }
  }
  users.remove_if([](User *user) {
    return !isa<GlobalVariable>(user) || !user->getName().starts_with("__const.") ||
           !all_of(user->users(), IsaPred<MemCpyInst>);
  });
  for (User *each : users) {
    auto *model = cast<GlobalVariable>(each);
    for (User *user : to_vector(model->users())) {
      auto *copy = cast<MemCpyInst>(user);
      IRBuilder<> at(copy);
      at.CreateMemSet(copy->getRawDest(), at.getInt8(0), copy->getLength(), copy->getDestAlign());
      store_parts(at, *model->getInitializer(), copy->getRawDest());
      copy->eraseFromParent();
    }
    model->eraseFromParent();
  }
}

// Turns the expressions that are made of `constant` into instructions, so that code uses `variable`
// directly.
void expand_uses(Constant &constant, GlobalVariable &variable, Report &report) {
  constant.removeDeadConstantUsers();
  for (User *user : to_vector(constant.users())) {
    if (auto *expression = dyn_cast<ConstantExpr>(user)) {
      expand_uses(*expression, variable, report);
      replace_in_code(*expression,
                      [&](IRBuilder<> &at) { return at.Insert(expression->getAsInstruction()); });
    } else if (isa<Constant>(user)) {
      report.error(a_use_of(*user) ?: a_use_of(variable),
                   "the address of the sensitive variable " + quoted(variable) +
                       " is in an initialiser, but it has none until a shred runs");
    }
  }
  constant.removeDeadConstantUsers();
}

void move_static(GlobalVariable &variable, Variables &variables, Report &report) {
  Module &module = *variable.getParent();
  expand_initialisers(variable);
  expand_uses(variable, variable, report);
  if (report.failed()) return;

  auto *home =
      new GlobalVariable(module, variable.getType(), false, GlobalValue::InternalLinkage,
                         Constant::getNullValue(variable.getType()), variable.getName() + ".home");
  const DataLayout &layout = module.getDataLayout();
  bool zero = variable.getInitializer()->isNullValue();
  int pool = pool_of(variable.getMetadata(kSensitive));
  variable.setLinkage(GlobalValue::InternalLinkage);
  variable.eraseMetadata(module.getContext().getMDKindID(kSensitive));

  SetVector<User *> users(variable.user_begin(), variable.user_end());
  if (!zero && !users.empty()) {
    report.warning(cast<Instruction>(users.back()), "the initial value of the sensitive variable " +
                                                        quoted(variable) +
                                                        " is in ordinary memory");
  }
  replace_in_code(variable, [&](IRBuilder<> &at) {
    Value *address =
        pool_variable(at, kSensitiveBlock, home, layout.getTypeAllocSize(variable.getValueType()),
                      layout.getPreferredAlign(&variable), zero ? nullptr : &variable);
    variables[{at.GetInsertBlock()->getParent(), pool}].push_back(cast<Instruction>(address));
    return address;
  });
}

// All that touches the variables, their addresses, or their contents untransformed.
Instructions work_on(ArrayRef<Instruction *> variables) {
  Instructions work, carriers(variables.begin(), variables.end());
  for (size_t i = 0; i < carriers.size(); i++) {
    Instruction *carrier = carriers[i];
    if (!isa<AllocaInst>(carrier)) work.insert(carrier);
    for (Use &use : carrier->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      if (user->isLifetimeStartOrEnd()) continue;
      work.insert(user);
      unsigned operand = use.getOperandNo();
      bool is_pointer = carrier->getType()->isPointerTy();
      if (is_pointer ? derives(*user, operand) || isa<LoadInst>(user) ||
                           (isa<CallBase>(user) && user->getType()->isPointerTy())
                     : conserves(*user, operand)) {
        carriers.insert(user);
      }
      // A local that it is put into, such as the frame of a shred that the program wrote.
      Value *to =
          isa<StoreInst>(user) && operand == 0 && is_pointer ? user->getOperand(1) : nullptr;
      if (auto *local = dyn_cast_or_null<AllocaInst>(to ? getUnderlyingObject(to) : nullptr)) {
        carriers.insert(local);
      }
    }
  }
  return work;
}

bool has_calls(const Loop &loop, const Instructions &work) {
  return any_of(loop.blocks(), [&](BasicBlock *block) {
    return any_of(*block, [&](Instruction &each) {
      return isa<CallBase>(each) && !isa<IntrinsicInst>(each) && !work.count(&each);
    });
  });
}

// Before all the work. A loop that calls nothing else is taken whole, and not entered each time.
Instruction *find_start(Function &function, const Instructions &work) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  BasicBlock *block = work.front()->getParent();
  for (Instruction *each : work) {
    block = dominators.findNearestCommonDominator(block, each->getParent());
    // A phi takes a variable's address at the end of the block before.
    for (Use &use : each->operands()) {
      if (!isa<PHINode>(each) || !isa<AllocaInst>(use)) continue;
      BasicBlock *before = cast<PHINode>(each)->getIncomingBlock(use);
      if (dominators[before]) block = dominators.findNearestCommonDominator(block, before);
    }
  }
  while (Loop *loop = loops.getLoopFor(block)) {
    if (has_calls(*loop, work)) break;
    block = dominators[loop->getHeader()]->getIDom()->getBlock();
  }
  for (Instruction &each : *block) {
    if (work.count(&each)) return isa<PHINode>(each) ? block->getFirstNonPHI() : &each;
  }
  return block->getTerminator();
}

// Whether it leads to code that no shred can call, or to another pool's shred.
bool must_run_outside(Instruction &start, int pool, const Variables &variables) {
  SetVector<Instruction *> calls;
  SmallPtrSet<Function *, 8> seen;
  calls.insert(&start);
  for (size_t i = 0; i < calls.size(); i++) {
    Function *callee = callee_of(calls[i]);
    if (is_call_of(calls[i], kRun)) {
      if (pools_of(*cast<Function>(calls[i]->getOperand(0))) != Pools{pool}) return true;
    } else if (!callee || callee->isIntrinsic() || !seen.insert(callee).second) {
      continue;
    } else if (!callee->isDeclaration()) {
      for (auto [user, other] : make_first_range(variables)) {
        if (user == callee && other != pool) return true;
      }
      for (Instruction &each : instructions(callee)) calls.insert(&each);
    } else if (!is_contained(kBuiltIn, callee->getName()) &&
               !library_function(*callee->getParent(), callee->getName())) {
      return true;
    }
  }
  return false;
}

void exit_at(Instruction *place) {
  IRBuilder<> at(place);
  call(at, "shred_exit", {}, at.getInt32Ty());
}

void pause_for(Instruction &step, int pool) {
  exit_at(&step);
  IRBuilder<> after(step.getNextNode());
  after.SetCurrentDebugLocation(step.getDebugLoc());
  enter_automatically(after, pool);
}

void pause_for_calls(BasicBlock &block, int pool, const Instructions &work,
                     const Variables &variables) {
  for (Instruction &each : make_early_inc_range(block)) {
    if (is_call_of(&each, "shred_exit")) return;
    if (!work.count(&each) && !each.isTerminator() && must_run_outside(each, pool, variables)) {
      pause_for(each, pool);
    }
  }
}

// An array of variable length that is needed outside the shred must be on the ordinary stack.
void pause_for_arrays(const SetVector<BasicBlock *> &span, int pool) {
  auto is_outside = [&](User *user) {
    auto *step = cast<Instruction>(user);
    if (!span.count(step->getParent())) return true;
    while ((step = step->getPrevNode()) && !is_call_of(step, "shred_enter")) {
      if (is_call_of(step, "shred_exit")) return true;
    }
    return false;
  };
  std::vector<Instruction *> arrays, ends;
  for (BasicBlock *block : span) {
    for (Instruction &each : *block) {
      if (is_call_of(&each, kStackRestore) && !is_outside(&each)) ends.push_back(&each);
      if (isa<AllocaInst>(each) && !is_outside(&each) &&
          any_of(reach_of(cast<AllocaInst>(each)).values, [&](Value *pointer) {
            return getUnderlyingObject(pointer) == &each && any_of(pointer->users(), is_outside);
          })) {
        arrays.push_back(&each);
      }
    }
  }
  if (arrays.empty()) return;
  for (Instruction *each : concat<Instruction *>(arrays, ends)) pause_for(*each, pool);
}

// It ends on each path as soon as no more work lies ahead.
void enclose(Function &function, int pool, const Instructions &work, const Variables &variables) {
  Instruction *start = find_start(function, work);
  BasicBlock *first = SplitBlock(start->getParent(), start);

  SetVector<BasicBlock *> span;
  for (Instruction *each : work) {
    if (!isa<PHINode>(each) || each->getParent() != first->getSinglePredecessor()) {
      span.insert(each->getParent());
    }
  }
  for (size_t i = 0; i < span.size(); i++) {
    if (span[i] != first) span.insert(pred_begin(span[i]), pred_end(span[i]));
  }

  for (BasicBlock *block : span) {
    SetVector<BasicBlock *> after(succ_begin(block), succ_end(block));
    if (none_of(after, [&](BasicBlock *next) { return span.count(next); })) {
      auto last = find_if(reverse(*block), [&](Instruction &each) { return work.count(&each); });
      if (isa<ReturnInst>(*last) || !last->isTerminator()) {
        exit_at(last->isTerminator()  ? &*last
                : isa<PHINode>(*last) ? block->getFirstNonPHI()
                                      : last->getNextNode());
        continue;
      }
    }
    for (BasicBlock *next : after) {
      if (!span.count(next)) exit_at(SplitBlockPredecessors(next, block, "")->getTerminator());
    }
  }
  for (BasicBlock *block : span) pause_for_calls(*block, pool, work, variables);
  pause_for_arrays(span, pool);
  IRBuilder<> at(&first->front());
  at.SetCurrentDebugLocation(start->getDebugLoc());
  enter_automatically(at, pool);
}

}  // namespace

void make_automatic_shreds(Module &module, Report &report) {
  Variables variables;
  // Moving one may delete other globals, so the loop must not look ahead.
  for (GlobalVariable &variable : module.globals()) {
    if (variable.hasMetadata(kSensitive)) move_static(variable, variables, report);
  }
  for (Function &function : module) {
    if (function.isDeclaration()) continue;
    for (Instruction &each : function.getEntryBlock()) {
      MDNode *mark = isa<AllocaInst>(each) ? each.getMetadata(kSensitive) : nullptr;
      if (mark) variables[{&function, pool_of(mark)}].push_back(&each);
    }
  }

  if (!variables.empty()) link_library(module);
  for (auto &[place, found] : variables) {
    auto [function, pool] = place;
    if (function->hasFnAttribute(kRegion) && pools_of(*function) == Pools{pool}) continue;
    promote(*function);
    Instructions work = work_on(found);
    DominatorTree dominators(*function);
    work.remove_if([&](Instruction *each) { return !dominators[each->getParent()]; });
    if (!work.empty()) enclose(*function, pool, work, variables);
  }
}

void check_sensitive_locals(Module &module, Report &report) {
  for (Function &function : module) {
    if (function.isDeclaration()) continue;
    for (Instruction &each : function.getEntryBlock()) {
      MDNode *mark = each.getMetadata(kSensitive);
      if (!mark || each.use_empty() || function.hasFnAttribute(kRegion)) continue;
      report.error(cast<Instruction>(each.user_back()),
                   "this sensitive variable is also used outside the shreds of pool " +
                       Twine(pool_of(mark)));
    }
  }
}

}  // namespace shreds
