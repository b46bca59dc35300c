// SPDX-License-Identifier: MIT
#include "origins.h"

#include "clean_locals.h"
#include "copies.h"
#include "library.h"

namespace shreds {
namespace {

// Of `origins` in runtime/top.h. Those before them are for parameters.
enum Slot : unsigned { kLaterParameters = 12, kArguments, kArgumentsSize, kResult };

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

Value *Origins::either(IRBuilder<> &at, Value *first, Value *second) {
  if (first == second || isa<ConstantPointerNull>(first)) return second;
  if (isa<ConstantPointerNull>(second)) return first;
  return call_runtime(at, "__shred_either", {first, second});
}

// The address is judged only when the value is stored, and by its first byte. Either could mislead:
// a wide load may end beyond a local's padding, and a new array may take an old one's place.
Value *Origins::of_load(Instruction &load, IRBuilder<> &at) {
  Value *address = address_read_by(&load);
  uint64_t bytes = bytes_read_by(&load);
  if (bytes <= kPaddingBytes && calls_in(*load.getFunction(), kStackRestore).empty())
    return address;
  return call_runtime(at, "__shred_settle",
                      {address, ConstantInt::get(size_type(*load.getModule()), bytes)});
}

Value *Origins::of_result(Function &callee, IRBuilder<> &at) {
  Value *returned = at.CreateLoad(at.getPtrTy(), slot(at, kResult));
  if (!returning_.insert(&callee).second) return returned;
  for (ReturnInst *end : returns_of(callee)) {
    Value *origin = of(end->getReturnValue());
    IRBuilder<> before(end);
    Value *one = ConstantInt::get(size_type(*callee.getParent()), 1);
    Value *settled = call_runtime(before, "__shred_settle", {origin, one});
    before.CreateStore(settled, slot(before, kResult));
  }
  return returned;
}

Value *Origins::of_step(Instruction &step, IRBuilder<> &at) {
  if (auto *choice = dyn_cast<SelectInst>(&step);
      choice && !choice->getCondition()->getType()->isVectorTy()) {
    return at.CreateSelect(choice->getCondition(), of(choice->getTrueValue()),
                           of(choice->getFalseValue()));
  }
  Value *found = ConstantPointerNull::get(at.getPtrTy());
  for (Value *part : conserved_operands(step)) {
    Value *origin = of(part);
    // From here on, nothing would know that it was a pointer.
    if (part->getType()->isPointerTy() && !step.getType()->isPointerTy() &&
        !isa<Constant>(origin)) {
      origin = call_runtime(at, "__shred_unless_address", {origin, part});
    }
    found = either(at, found, origin);
  }
  return found;
}

// The parameters for which there is no slot share one.
Value *Origins::of_parameter(Argument &parameter) {
  Function &function = *parameter.getParent();
  IRBuilder<> at(&*function.getEntryBlock().begin());
  unsigned index = std::min<unsigned>(parameter.getArgNo(), kLaterParameters);
  unsigned end = index < kLaterParameters ? index + 1 : function.arg_size();
  Value *passed = at.CreateLoad(at.getPtrTy(), slot(at, index));
  for (unsigned i = index; i < end; i++) origins_[function.getArg(i)] = passed;

  for (CallBase *call : callers_of(function)) {
    std::vector<Value *> given;
    for (unsigned i = index; i < end; i++) given.push_back(of(call->getArgOperand(i)));
    IRBuilder<> before(call);
    Value *found = ConstantPointerNull::get(at.getPtrTy());
    for (Value *each : given) found = either(before, found, each);
    before.CreateStore(found, slot(before, index));
  }
  return passed;
}

}  // namespace shreds
