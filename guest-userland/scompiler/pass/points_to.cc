// SPDX-License-Identifier: MIT
#include "points_to.h"

#include "shape.h"

namespace shreds {
namespace {

// A pointer with more targets than this tells nothing, and would make the analysis cubic.
constexpr size_t kMaxTargets = 16;
// A longer copy mixes its fields.
constexpr uint64_t kMaxCopiedWords = 16;

constexpr StringLiteral kOrdinaryAllocators[] = {
    "malloc", "calloc", "realloc", "reallocarray", "aligned_alloc", "memalign", "mmap",
    "mmap64", "strdup", "strndup", "getenv",       "getpass",       "_Znwm",    "_Znam"};

// ARM passes a small structure as an array of integers.
bool may_hold_pointer(const Value *value) {
  return value->getType()->isPointerTy() || value->getType()->isAggregateType();
}

}  // namespace

bool allocates_in_pool(const Value *value) {
  return (is_call_of(value, "spool_alloc") || is_call_of(value, kSensitiveBlock)) &&
         is_inside(*cast<Instruction>(value)->getFunction());
}

PointsTo::Node *PointsTo::node(Value *value) {
  if (Node *known = values_.lookup(value)) return known;
  Node *made = values_[value] = fresh();
  if (isa<Constant>(value) && value->getType()->isPointerTy()) {
    APInt offset(layout_.getPointerSizeInBits(), 0);
    Value *base = value->stripAndAccumulateConstantOffsets(layout_, offset, true);
    if (isa<GlobalObject>(base)) made->targets.objects.push_back({base, offset.getSExtValue()});
  }
  return made;
}

PointsTo::Node *PointsTo::result(Function &function) {
  Node *&known = results_[&function];
  return known = known ? known : fresh();
}

PointsTo::Node *PointsTo::shifted(Node *pointer, int offset) {
  Node *made = fresh();
  connect(pointer, made, offset);
  return made;
}

PointsTo::Contents &PointsTo::contents(Value *object) {
  auto [entry, is_new] = contents_.try_emplace(object);
  Contents &found = entry->second;
  if (!is_new) return found;

  found.written = fresh();
  found.read = shifted(found.written, 0);
  auto *variable = dyn_cast<GlobalVariable>(object);
  if (variable && variable->hasInitializer()) {
    initialise(*variable, variable->getInitializer(), 0);
  } else if (variable || isa<Argument>(object)) {
    // main()'s vectors and their strings count as one object.
    merge(variable ? Targets{{}, true} : Targets{{{object, kAnywhere}}}, found.written);
  }
  return found;
}

void PointsTo::initialise(GlobalVariable &variable, Constant *part, int offset) {
  if (isa<ConstantData>(part)) return;
  if (part->getType()->isPointerTy()) return connect(node(part), field(&variable, offset, true));
  if (!isa<ConstantAggregate>(part)) return;
  auto *record = dyn_cast<StructType>(part->getType());
  for (Use &each : part->operands()) {
    unsigned index = each.getOperandNo();
    uint64_t start = record ? layout_.getStructLayout(record)->getElementOffset(index)
                            : index * layout_.getTypeAllocSize(each->getType());
    initialise(variable, cast<Constant>(each), offset + start);
  }
}

PointsTo::Node *PointsTo::field(Value *object, int offset, bool to_write) {
  Contents &all = contents(object);
  if (offset == kAnywhere) return to_write ? all.written : all.read;
  Node *&found = all.fields[offset];
  if (!found) connect(found = shifted(all.written, 0), all.read);
  return found;
}

void PointsTo::merge(const Targets &from, Node *to, int offset) {
  Targets &targets = to->targets;
  bool changed = from.more && !std::exchange(targets.more, true);
  for (auto [object, start] : from.objects) {
    int at = start < 0 || offset < 0 ? kAnywhere : start + offset;
    auto *same = find_if(targets.objects, [&, o = object](auto &each) { return each.first == o; });
    if (same != targets.objects.end()) {
      if (same->second != at) changed |= std::exchange(same->second, kAnywhere) != kAnywhere;
    } else if (targets.objects.size() < kMaxTargets) {
      targets.objects.push_back({object, at});
      changed = true;
    } else {
      changed |= !std::exchange(targets.more, true);
    }
  }
  if (changed && !std::exchange(to->queued, true)) queue_.push_back(to);
}

void PointsTo::connect(Node *from, Node *to, int offset) {
  if (from == to || !edges_.insert({from, to}).second) return;
  from->copies.push_back({to, offset});
  merge(from->targets, to, offset);
}

void PointsTo::access(Node *pointer, Node *value, bool to_write) {
  (to_write ? pointer->stores : pointer->loads).push_back(value);
  if (!std::exchange(pointer->queued, true)) queue_.push_back(pointer);
}

void PointsTo::solve() {
  for (; !queue_.empty(); queue_.pop_front()) {
    Node *pointer = queue_.front();
    pointer->queued = false;
    Targets targets = pointer->targets;
    for (auto [copy, offset] : pointer->copies) merge(targets, copy, offset);
    for (Node *value : pointer->loads) {
      merge({{}, targets.more}, value);
      for (auto [object, offset] : targets.objects) connect(field(object, offset, false), value);
    }
    for (Node *value : pointer->stores) {
      for (auto [object, offset] : targets.objects) connect(value, field(object, offset, true));
    }
  }
}

PointsTo::Targets PointsTo::of(Value *pointer) {
  solve();
  return node(pointer)->targets;
}

void PointsTo::add_transfer(Node *to, Node *from, Value *size) {
  auto copy_at = [&](int offset) {
    Node *value = fresh();
    access(shifted(from, offset), value, false);
    access(shifted(to, offset), value, true);
  };
  unsigned word = layout_.getPointerSize();
  auto *bytes = dyn_cast<ConstantInt>(size);
  if (!bytes || bytes->getZExtValue() > kMaxCopiedWords * word) return copy_at(kAnywhere);
  for (unsigned end = word; end <= bytes->getZExtValue(); end += word) copy_at(end - word);
}

// Each call that gives a variable's block is an object of its own. They share their contents by way
// of the variable's home, as if it held them.
void PointsTo::add_variable(CallBase &block) {
  Node *home = node(block.getArgOperand(0)), *initial = node(block.getArgOperand(3));
  Value *size = block.getArgOperand(1);
  add_transfer(home, initial, size);
  add_transfer(home, node(&block), size);
  add_transfer(node(&block), home, size);
}

void PointsTo::add_call(CallBase &call) {
  Function *callee = callee_of(&call);
  if (auto *copy = dyn_cast<MemTransferInst>(&call)) {
    add_transfer(node(copy->getRawDest()), node(copy->getRawSource()), copy->getLength());
  } else if (allocates_in_pool(&call) || is_call_of(&call, kPlainBlock) ||
             is_contained(kOrdinaryAllocators, library_name(callee))) {
    merge({{{&call, 0}}}, node(&call));
    if (is_call_of(&call, kPlainBlock) || is_call_of(&call, kSensitiveBlock)) add_variable(call);
  } else if (callee && !callee->isDeclarationForLinker() && !callee->hasFnAttribute(kRuntime)) {
    for (auto [given, parameter] : zip(call.args(), callee->args())) {
      if (may_hold_pointer(given)) add_copy(given, &parameter);
    }
    if (may_hold_pointer(&call)) connect(result(*callee), node(&call));
  } else if (may_hold_pointer(&call) && !is_call_of(&call, "spool_alloc")) {
    merge({{}, true}, node(&call));
  }
}

void PointsTo::add_instruction(Instruction &each) {
  auto pointer_to = [&](Value *value) {
    Node *pointer = node(getLoadStorePointerOperand(&each));
    return value->getType()->isAggregateType() ? shifted(pointer, kAnywhere) : pointer;
  };
  if (isa<StoreInst, ReturnInst>(each)) {
    Value *value = each.getNumOperands() ? each.getOperand(0) : nullptr;
    if (!value || !may_hold_pointer(value)) return;
    if (isa<StoreInst>(each)) return access(pointer_to(value), node(value), true);
    return connect(node(value), result(*each.getFunction()));
  }
  if (is_call_of(&each, "shred_wiped")) return add_copy(each.getOperand(0), &each);
  if (auto *call = dyn_cast<CallBase>(&each)) return add_call(*call);
  if (!may_hold_pointer(&each)) return;

  if (isa<AllocaInst>(each)) {
    merge({{{&each, 0}}}, node(&each));
  } else if (isa<LoadInst>(each)) {
    access(pointer_to(&each), node(&each), false);
  } else if (auto *step = dyn_cast<GEPOperator>(&each)) {
    APInt offset(layout_.getPointerSizeInBits(), 0);
    bool fixed = step->accumulateConstantOffset(layout_, offset) && offset.isIntN(30);
    connect(node(each.getOperand(0)), node(&each), fixed ? offset.getSExtValue() : kAnywhere);
  } else if (isa<PHINode, SelectInst, FreezeInst, ExtractValueInst, InsertValueInst>(each)) {
    for (Value *operand : make_filter_range(each.operand_values(), may_hold_pointer)) {
      add_copy(operand, &each);
    }
  } else {
    merge({{}, true}, node(&each));
  }
}

void PointsTo::add(Function &function) {
  bool has_unseen_callers =
      !is_inside(function) && (!function.hasLocalLinkage() || function.hasAddressTaken());
  for (Argument &parameter : function.args()) {
    if (!has_unseen_callers || !may_hold_pointer(&parameter)) continue;
    bool is_main = function.getName() == "main";
    merge(is_main ? Targets{{{&parameter, kAnywhere}}} : Targets{{}, true}, node(&parameter));
  }
  for (Instruction &each : instructions(function)) add_instruction(each);
}

}  // namespace shreds
