// SPDX-License-Identifier: MIT
#include "clean_locals.h"

#include "copies.h"
#include "escape.h"
#include "library.h"
#include "shape.h"

namespace shreds {
namespace {

// Of struct clean in runtime/top.h.
constexpr unsigned kRecordWords = 4;
// Metadata on a local.
constexpr StringLiteral kEscapes = "shred.escapes";

std::vector<IntrinsicInst *> lifetime_marks(AllocaInst &local) {
  std::vector<IntrinsicInst *> marks;
  for (User *user : local.users()) {
    if (cast<Instruction>(user)->isLifetimeStartOrEnd()) marks.push_back(cast<IntrinsicInst>(user));
  }
  return marks;
}

Value *new_record(IRBuilder<> &at, unsigned count = 1) {
  Type *word = size_type(*at.GetInsertBlock()->getModule());
  return at.CreateAlloca(ArrayType::get(word, count * kRecordWords));
}

// As late as one place can be that comes before all uses, and runs at most once. Many a buffer is
// used on a rare path only.
Instruction *start_of(AllocaInst &local, const DominatorTree &dominators) {
  Instruction *start = nullptr;
  for (User *user : local.users()) {
    auto *use = cast<Instruction>(user);
    if (isa<PHINode>(use)) return &local;
    start = start ? dominators.findNearestCommonDominator(start, use) : use;
  }
  // The end of a variable-length array takes all that is newer off the list.
  if (!start || !calls_in(*local.getFunction(), kStackRestore).empty()) return &local;
  SmallVector<BasicBlock *> next(successors(start->getParent()));
  bool repeats = !next.empty() &&
                 isPotentiallyReachableFromMany(next, start->getParent(), nullptr, &dominators);
  return repeats || !local.isStaticAlloca() ? &local : start;
}

void list_local(AllocaInst &local, const DominatorTree &dominators) {
  Value *escapes = ConstantInt::getBool(local.getContext(), local.hasMetadata(kEscapes));
  // Or two variables could share their place.
  for (Instruction *mark : lifetime_marks(local)) mark->eraseFromParent();

  IRBuilder<> at(&local);
  Value *size = size_of(at, local);
  Value *padded = at.CreateAdd(size, ConstantInt::get(size->getType(), kPaddingBytes));
  auto *fixed = dyn_cast<ConstantInt>(padded);
  auto *larger = fixed ? at.CreateAlloca(ArrayType::get(at.getInt8Ty(), fixed->getZExtValue()))
                       : at.CreateAlloca(at.getInt8Ty(), padded);
  larger->setAlignment(local.getAlign());
  Value *record = new_record(at);
  at.SetInsertPoint(start_of(local, dominators));
  at.CreateMemSet(larger, at.getInt8(0), padded, larger->getAlign());
  call_runtime(at, "__shred_push_clean", {record, larger, size, escapes});
  local.replaceAllUsesWith(larger);
  local.eraseFromParent();
}

void list_block(CallBase &block) {
  IRBuilder<> entry(&block.getFunction()->getEntryBlock().front()), at(block.getNextNode());
  call_runtime(at, "__shred_push_block", {new_record(entry), &block, block.getArgOperand(1)});
}

// The area stays where it is for the whole call, so one look at the start is enough.
void list_arguments(Function &function, IRBuilder<> &at) {
  Value *origin = at.CreateLoad(at.getPtrTy(), Origins::arguments_slot(at));
  Value *size = at.CreateLoad(size_type(*function.getParent()), Origins::arguments_size_slot(at));
  // At least as large as a va_list on either architecture.
  Value *list = new_record(at);
  at.CreateIntrinsic(Intrinsic::vastart, at.getPtrTy(), list);
  call_runtime(at, "__shred_push_arguments", {new_record(at, 2), list, origin, size});
  at.CreateIntrinsic(Intrinsic::vaend, at.getPtrTy(), list);
}

}  // namespace

void note_escape(AllocaInst &local) {
  if (is_library(*local.getFunction()) || !reach_of(local).escape) return;
  local.setMetadata(kEscapes, MDNode::get(local.getContext(), {}));
}

void clear_stale_bytes(AllocaInst &local) {
  std::vector<Instruction *> starts;
  for (IntrinsicInst *mark : lifetime_marks(local)) {
    if (mark->getIntrinsicID() == Intrinsic::lifetime_start) starts.push_back(mark);
  }
  if (starts.empty()) starts.push_back(&local);
  for (Instruction *start : starts) {
    IRBuilder<> at(start->getNextNode());
    at.CreateMemSet(&local, at.getInt8(0), size_of(at, local), local.getAlign());
  }
}

// On ARM the callee pushes its registers just below the other arguments, so all count as stacked.
uint64_t stacked_bytes(CallBase &call) {
  const DataLayout &layout = call.getDataLayout();
  bool is_arm = Triple(call.getModule()->getTargetTriple()).isARM();
  uint64_t word = layout.getPointerSize(), start = 0, end = 0;
  uint64_t general_registers = is_arm ? 0 : 6, vector_registers = is_arm ? 0 : 8;

  for (unsigned index = 0; index < call.arg_size(); index++) {
    Type *record = call.getParamByValType(index);
    Type *type = record ?: call.getArgOperand(index)->getType();
    uint64_t bytes = alignTo(layout.getTypeAllocSize(type), word);
    uint64_t &left = type->isIntOrPtrTy() ? general_registers : vector_registers;
    uint64_t needed = type->isIntOrPtrTy() ? bytes / word : 1;
    if (!record && !type->isX86_FP80Ty() && needed <= left) {
      left -= needed;
    } else {
      Align alignment =
          record ? call.getParamAlign(index).valueOrOne() : layout.getABITypeAlign(type);
      end = alignTo(end, alignment) + bytes;
    }
    if (index < callee_of(&call)->arg_size()) start = end;
  }
  return end - start;
}

void list_as_clean(Function &function, ArrayRef<Instruction *> locals) {
  if (locals.empty() && !function.isVarArg()) return;
  DominatorTree dominators(function);
  for (Instruction *each : locals) {
    isa<AllocaInst>(each) ? list_local(*cast<AllocaInst>(each), dominators)
                          : list_block(*cast<CallBase>(each));
  }
  IRBuilder<> entry(&function.getEntryBlock().front());
  Value *before = call_runtime(entry, "__shred_clean_list");
  if (function.isVarArg()) list_arguments(function, entry);

  auto restore = [](IRBuilder<> &at, Value *list) {
    call_runtime(at, "__shred_restore_clean_list", list);
  };
  at_scopes(
      function, [](IRBuilder<> &at) { return call_runtime(at, "__shred_clean_list"); }, restore,
      before);
  for (ReturnInst *end : returns_of(function)) {
    IRBuilder<> at(end);
    restore(at, before);
  }
}

}  // namespace shreds
