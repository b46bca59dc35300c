// SPDX-License-Identifier: MIT
#include "origins.h"

#include "clean_locals.h"
#include "copies.h"
#include "library.h"

namespace shreds {
namespace {

// Of `origins` in runtime/top.h. Those before them are for parameters.
enum Slot : unsigned { kLaterParameters = 12, kArguments, kArgumentsSize, kResult };
// A longer expression is cut up, so that the code does not grow with its square.
constexpr size_t kMaxParts = 32;
// The parameters of __shred_merge().
constexpr size_t kMerged = 5;

Value *slot(IRBuilder<> &at, unsigned index) {
  return call_runtime(at, "__shred_origin", at.getInt32(index));
}

std::vector<CallBase *> callers_of(Function &function) {
  std::vector<CallBase *> calls;
  for (User *user : function.users()) {
    if (checked_callee(user) == &function) calls.push_back(cast<CallBase>(user));
  }
  return calls;
}

bool chooses_one(const Value *value) {
  auto *choice = dyn_cast<SelectInst>(value);
  return choice && !choice->getCondition()->getType()->isVectorTy();
}

// After it, nothing would know that the operand was a pointer.
bool hides_pointer(const Instruction &step, const Value *operand) {
  return operand->getType()->isPointerTy() && !step.getType()->isPointerTy();
}

// Whether its origins are simply those of its operands.
bool only_combines(Value *value) {
  auto *step = dyn_cast<Instruction>(value);
  return step && !isa<PHINode>(step) && !chooses_one(step) && !address_read_by(step) &&
         !checked_callee(step) && none_of(conserved_operands(*step), [&](Value *operand) {
           return hides_pointer(*step, operand);
         });
}

// Whether its start or its end may change which memory is clean.
bool has_locals(Function &function) {
  return function.isVarArg() || any_of(instructions(function), [](Instruction &each) {
           return isa<AllocaInst>(each) || is_call_of(&each, kPlainBlock);
         });
}

// Whether some of its locals end before it returns.
bool ends_arrays(Function &function) { return !calls_in(function, kStackRestore).empty(); }

Value *settle(IRBuilder<> &at, Value *origin, uint64_t bytes = 1) {
  Type *word = size_type(*at.GetInsertBlock()->getModule());
  return call_runtime(at, "__shred_settle", {origin, ConstantInt::get(word, bytes)});
}

}  // namespace

Value *Origins::arguments_slot(IRBuilder<> &at) { return slot(at, kArguments); }
Value *Origins::arguments_size_slot(IRBuilder<> &at) { return slot(at, kArgumentsSize); }

bool Origins::may_be_loaded(Value *value) {
  if (auto known = is_loaded_.find(value); known != is_loaded_.end()) return known->second;
  SetVector<Value *> seen;
  seen.insert(value);
  for (size_t i = 0; i < seen.size(); i++) {
    for (Value *source : carried_by(seen[i], Pointers::kToo)) {
      if (Value *address = address_read_by(source)) {
        if (!is_harmless_(address, bytes_read_by(source))) return is_loaded_[value] = true;
      } else if (auto *parameter = dyn_cast<Argument>(source)) {
        for (CallBase *call : callers_of(*parameter->getParent())) {
          seen.insert(call->getArgOperand(parameter->getArgNo()));
        }
      } else {
        for (ReturnInst *end : returns_of(*callee_of(source))) {
          if (end->getReturnValue()) seen.insert(end->getReturnValue());
        }
      }
    }
  }
  return is_loaded_[value] = false;
}

Value *Origins::of(Value *value) {
  PointerType *pointer = PointerType::get(value->getContext(), 0);
  if (Value *known = origins_.lookup(value)) return known;
  if (!may_be_loaded(value)) return ConstantPointerNull::get(pointer);
  if (auto *parameter = dyn_cast<Argument>(value)) return of_parameter(*parameter);

  auto *step = cast<Instruction>(value);
  if (auto *phi = dyn_cast<PHINode>(step)) {
    PHINode *made = PHINode::Create(pointer, phi->getNumIncomingValues(), "", phi);
    origins_[value] = made;
    for (Use &use : phi->incoming_values()) made->addIncoming(of(use), phi->getIncomingBlock(use));
    return made;
  }

  // A loop may lead back here while the operands' origins are made.
  IRBuilder<> at(step->getNextNode());
  auto *made = at.Insert(new FreezeInst(ConstantPointerNull::get(pointer)));
  origins_[value] = made;
  at.SetInsertPoint(made);
  Function *callee = checked_callee(step);
  made->setOperand(0, address_read_by(step) ? of_load(*step, at)
                      : callee              ? of_result(*callee, at)
                                            : of_step(*step, at));
  return made;
}

SmallVector<Value *, 4> Origins::parts_of(Value *value) {
  SmallVector<Value *, 4> parts;
  SmallSetVector<Value *, 8> seen;
  seen.insert(value);
  for (size_t i = 0; i < seen.size(); i++) {
    Value *each = seen[i];
    if (!may_be_loaded(each)) continue;
    if (only_combines(each) && seen.size() < kMaxParts) {
      for (Value *operand : conserved_operands(*cast<Instruction>(each))) seen.insert(operand);
    } else {
      parts.push_back(each);
    }
  }
  return parts;
}

Value *Origins::merge(IRBuilder<> &at, ArrayRef<Value *> origins) {
  Value *none = ConstantPointerNull::get(at.getPtrTy());
  SmallVector<Value *, kMerged> waiting;
  auto conclude = [&] {
    waiting.resize(kMerged, none);
    waiting = {call_runtime(at, "__shred_merge", waiting)};
  };
  for (Value *each : origins) {
    if (each != none && !is_contained(waiting, each)) waiting.push_back(each);
    if (waiting.size() == kMerged) conclude();
  }
  if (waiting.size() > 1) conclude();
  return waiting.empty() ? none : waiting.front();
}

// The address is judged only when the value is stored, and by its first byte. Either could mislead:
// a wide load may end beyond a local's padding, and a new array may take an old one's place.
Value *Origins::of_load(Instruction &load, IRBuilder<> &at) {
  Value *address = address_read_by(&load);
  uint64_t bytes = bytes_read_by(&load);
  if (bytes <= kPaddingBytes && !ends_arrays(*load.getFunction())) return address;
  return settle(at, address, bytes);
}

Value *Origins::of_result(Function &callee, IRBuilder<> &at) {
  Value *returned = at.CreateLoad(at.getPtrTy(), slot(at, kResult));
  if (ends_arrays(*at.GetInsertBlock()->getParent())) returned = settle(at, returned);
  if (!returning_.insert(&callee).second) return returned;
  for (ReturnInst *end : returns_of(callee)) {
    Value *origin = of(end->getReturnValue());
    IRBuilder<> before(end);
    before.CreateStore(has_locals(callee) ? settle(before, origin) : origin, slot(before, kResult));
  }
  return returned;
}

// What a loop has gathered so far comes first, since once that is pool data nothing more is asked.
// Nor is it if the loop is known to load only pool data in one place.
Value *Origins::of_parts(Instruction &step, IRBuilder<> &at) {
  auto parts = parts_of(&step);
  auto rest = partition(parts, IsaPred<PHINode>);
  auto origins = to_vector(map_range(parts, [&](Value *part) { return of(part); }));

  auto load = std::find_if(rest, parts.end(), IsaPred<LoadInst>);
  if (rest != parts.begin() && load != parts.end()) {
    Value *is_pool = addresses_.ask_before_loop(*cast<LoadInst>(*load), address_read_by(*load));
    Value *pool_data = ConstantExpr::getIntToPtr(
        Constant::getAllOnesValue(size_type(*step.getModule())), at.getPtrTy());
    if (is_pool) origins.front() = at.CreateSelect(is_pool, pool_data, origins.front());
  }
  return merge(at, origins);
}

Value *Origins::of_step(Instruction &step, IRBuilder<> &at) {
  if (chooses_one(&step)) {
    return at.CreateSelect(step.getOperand(0), of(step.getOperand(1)), of(step.getOperand(2)));
  }
  if (only_combines(&step)) return of_parts(step, at);

  SmallVector<Value *, 2> origins;
  for (Value *part : conserved_operands(step)) {
    origins.push_back(hides_pointer(step, part) && may_be_loaded(part)
                          ? call_runtime(at, "__shred_unless_address", {of(part), part})
                          : of(part));
  }
  return merge(at, origins);
}

// The parameters for which there is no slot share one.
Value *Origins::of_parameter(Argument &parameter) {
  Function &function = *parameter.getParent();
  IRBuilder<> at(&*function.getEntryBlock().begin());
  unsigned index = std::min<unsigned>(parameter.getArgNo(), kLaterParameters);
  unsigned end = index < kLaterParameters ? index + 1 : function.arg_size();
  Value *passed = at.CreateLoad(at.getPtrTy(), slot(at, index));
  if (has_locals(function)) passed = settle(at, passed);
  for (unsigned i = index; i < end; i++) origins_[function.getArg(i)] = passed;

  for (CallBase *call : callers_of(function)) {
    std::vector<Value *> given;
    for (unsigned i = index; i < end; i++) given.push_back(of(call->getArgOperand(i)));
    IRBuilder<> before(call);
    before.CreateStore(merge(before, given), slot(before, index));
  }
  return passed;
}

}  // namespace shreds
