// SPDX-License-Identifier: MIT
#include "copies.h"

#include "shape.h"

namespace shreds {
namespace {

// With the index of the parameter that they fill.
constexpr std::pair<StringLiteral, unsigned> kReaders[] = {
    {"read", 1},  {"pread", 1}, {"recv", 1},      {"recvfrom", 1},
    {"fread", 0}, {"fgets", 0}, {"getrandom", 0}, {"getentropy", 0}};
constexpr StringLiteral kByteReaders[] = {"fgetc", "getc", "getchar"};

// For a call of the printf family with a constant format: each argument's index, and its letter.
std::optional<std::vector<std::pair<unsigned, char>>> conversions_of(CallBase &call) {
  unsigned next = call.getFunctionType()->getNumParams();
  StringRef format;
  if (!family_of(&call).ends_with("printf") || !call.getFunctionType()->isVarArg() ||
      !getConstantStringInfo(call.getArgOperand(next - 1), format)) {
    return std::nullopt;
  }
  std::vector<std::pair<unsigned, char>> found;
  while (!(format = format.split('%').second).empty()) {
    StringRef flags =
        format.take_while([](char c) { return strchr("-+ #'.*0123456789hljztLq", c); });
    format = format.drop_front(flags.size());
    next += flags.count('*');
    if (!format.empty() && !strchr("%m", format[0]) && next < call.arg_size()) {
      found.push_back({next++, format[0]});
    }
    format = format.substr(1);
  }
  return found;
}

void add_formatted(CallBase &call, std::vector<Copy> &copies) {
  auto conversions = conversions_of(call);
  if (!conversions) return;
  for (auto [index, letter] : *conversions) {
    if (letter != 's' && letter != 'c') continue;
    Copy::Kind kind = letter == 's' ? Copy::kText : Copy::kCharacter;
    copies.push_back({kind, &call, call.getArgOperand(0), call.getArgOperand(index)});
  }
}

bool computes(AtomicRMWInst::BinOp operation) {
  using enum AtomicRMWInst::BinOp;
  return is_contained({Add, Sub, Xor, FAdd, FSub}, operation);
}

// The address of an intrinsic that moves vectors, such as _mm256_maskstore_epi32() or vld1q_u8().
Value *vector_address(Value *value) {
  auto *call = dyn_cast<IntrinsicInst>(value);
  if (!call || call->doesNotAccessMemory()) return nullptr;
  const Function &intrinsic = *call->getCalledFunction();
  if (!intrinsic.isTargetIntrinsic() && !intrinsic.getName().starts_with("llvm.masked.")) {
    return nullptr;
  }
  auto *pointer = find_if(call->args(), [](Value *each) { return each->getType()->isPointerTy(); });
  return pointer == call->arg_end() ? nullptr : pointer->get();
}

bool is_stored(const CallBase &call, const Use &argument) {
  // Each of x86's own masked stores has the mask second.
  bool is_mask = argument.getOperandNo() == 1 && callee_of(&call)->getName().contains("x86") &&
                 callee_of(&call)->getName().contains("mask");
  return !argument->getType()->isPointerTy() && !is_mask && !call.onlyReadsMemory();
}

}  // namespace

Value *address_read_by(Value *value) {
  if (auto *load = dyn_cast<LoadInst>(value)) return load->getPointerOperand();
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(value)) return cast<User>(value)->getOperand(0);
  Value *address = vector_address(value);
  return address && !value->getType()->isVoidTy() ? address : nullptr;
}

uint64_t bytes_read_by(Value *value) {
  auto *step = cast<Instruction>(value);
  Type *type = isa<AtomicCmpXchgInst>(step) ? step->getOperand(1)->getType() : step->getType();
  return step->getDataLayout().getTypeStoreSize(type);
}

std::vector<unsigned> copied_arguments(CallBase &call) {
  std::vector<unsigned> found;
  if (auto conversions = conversions_of(call)) {
    for (auto [index, letter] : *conversions) {
      if (letter == 'c') found.push_back(index);
    }
  } else {
    append_range(found, seq<unsigned>(callee_of(&call)->arg_size(), call.arg_size()));
  }
  return found;
}

std::vector<Copy> copies_in(Function &function, Pointers pointers) {
  std::vector<Copy> copies;
  auto add_value = [&](Instruction &at, Value *to, Value *value) {
    SmallVector<Value *, 2> sources = carried_by(value, pointers);
    if (!sources.empty()) copies.push_back({Copy::kValue, &at, to, value});
    if (any_of(sources, [](Value *each) { return is_contained(kByteReaders, family_of(each)); })) {
      copies.push_back({Copy::kInput, &at, to});
    }
  };

  for (Instruction &each : instructions(function)) {
    auto *swap = dyn_cast<AtomicRMWInst>(&each);
    if (auto *store = dyn_cast<StoreInst>(&each)) {
      add_value(each, store->getPointerOperand(), store->getValueOperand());
    } else if (swap && !computes(swap->getOperation())) {
      add_value(each, swap->getPointerOperand(), swap->getValOperand());
    } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&each)) {
      add_value(each, exchange->getPointerOperand(), exchange->getNewValOperand());
    } else if (auto *fill = dyn_cast<MemSetInst>(&each)) {
      add_value(each, fill->getRawDest(), fill->getValue());
    } else if (auto *copy = dyn_cast<MemTransferInst>(&each)) {
      if (each.hasMetadata(kExported)) continue;
      copies.push_back({Copy::kBlock, &each, copy->getRawDest(), copy->getRawSource()});
    } else if (Value *to = vector_address(&each)) {
      for (Use &argument : cast<CallBase>(each).args()) {
        if (is_stored(cast<CallBase>(each), argument)) add_value(each, to, argument);
      }
    } else if (auto *call = dyn_cast<CallBase>(&each); call && !is_library(function)) {
      StringRef name = family_of(call);
      if (name == "sprintf" || name == "snprintf") add_formatted(*call, copies);
      for (auto [reader, index] : kReaders) {
        if (name == reader) copies.push_back({Copy::kInput, call, call->getArgOperand(index)});
      }
    }
  }
  return copies;
}

SmallVector<Value *, 2> conserved_operands(Instruction &instruction) {
  SmallVector<Value *, 2> found;
  for (Use &use : instruction.operands()) {
    if (conserves(instruction, use.getOperandNo())) found.push_back(use);
  }
  return found;
}

SmallVector<Value *, 2> carried_by(Value *value, Pointers pointers) {
  SmallVector<Value *, 2> sources;
  SmallSetVector<Value *, 8> seen;
  seen.insert(value);
  for (size_t i = 0; i < seen.size(); i++) {
    if (pointers == Pointers::kNot && seen[i]->getType()->isPointerTy()) continue;
    if (address_read_by(seen[i]) || isa<Argument>(seen[i]) || checked_callee(seen[i])) {
      sources.push_back(seen[i]);
    } else if (auto *step = dyn_cast<Instruction>(seen[i])) {
      for (Value *operand : conserved_operands(*step)) seen.insert(operand);
    }
  }
  return sources;
}

std::vector<ReturnInst *> returns_of(Function &function) {
  std::vector<ReturnInst *> found;
  for (BasicBlock &block : function) {
    if (auto *end = dyn_cast<ReturnInst>(block.getTerminator())) found.push_back(end);
  }
  return found;
}

Function *checked_callee(const Value *value) {
  Function *callee = callee_of(value);
  return callee && is_inside(*callee) && !callee->hasFnAttribute(kRuntime) &&
                 callee->arg_size() <= cast<CallBase>(value)->arg_size()
             ? callee
             : nullptr;
}

}  // namespace shreds
