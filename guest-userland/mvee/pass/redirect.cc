// SPDX-License-Identifier: MIT
// Puts a redirection check before each access on the source lines that a profile names:
//
//   if (is_shared(p) && mvee_open) {
//     do result = ACCESS(mvee_open(p, how));
//     while (!mvee_close());
//   } else {
//     result = ACCESS(p);
//   }
//
// It runs last, on the accesses that the machine will make. One that it misses still traps.
#include <llvm/Support/Path.h>

#include "protocol.h"

using namespace llvm;

namespace {

cl::list<std::string> lines("mvee-line", cl::desc("FILE:LINE, with the file's base name"));

bool is_profiled(const Instruction& instruction) {
  const DILocation* place = instruction.getDebugLoc();
  if (!place) return false;
  return is_contained(
      lines, (sys::path::filename(place->getFilename()) + ":" + Twine(place->getLine())).str());
}

bool may_be_shared(const Value* pointer) {
  return pointer->getType()->getPointerAddressSpace() == 0 &&
         !isa<AllocaInst, GlobalValue>(getUnderlyingObject(pointer));
}

struct Access {
  unsigned pointer_operand;
  action what;
  Type* type;
};

std::optional<Access> access_of(Instruction& instruction) {
  if (isa<LoadInst>(instruction)) return Access{0, READ, instruction.getType()};
  if (isa<StoreInst>(instruction)) return Access{1, WRITE, instruction.getOperand(0)->getType()};
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    return Access{0, UPDATE, instruction.getOperand(1)->getType()};
  }
  return std::nullopt;
}

effect effect_of(const Instruction& instruction) {
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  if (!update || update->getType()->getPrimitiveSizeInBits() > 64) return ANY_EFFECT;
  switch (update->getOperation()) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub:
      return update->use_empty() && isa<ConstantInt>(update->getValOperand()) ? COUNTS : ADDS;
    case AtomicRMWInst::Xchg: return REPLACES;
    default: return ANY_EFFECT;
  }
}

// Weak, so that the program also runs without the agent.
FunctionCallee agent(Module& module, StringRef name, Type* result, ArrayRef<Type*> parameters) {
  FunctionCallee entry =
      module.getOrInsertFunction(name, FunctionType::get(result, parameters, false));
  auto* function = cast<Function>(entry.getCallee());
  function->setLinkage(GlobalValue::ExternalWeakLinkage);
  function->setDoesNotThrow();
  return entry;
}

Value* has_shared_tag(IRBuilder<>& b, Value* pointer) {
  Value* tag = b.CreateLShr(b.CreatePtrToInt(pointer, b.getInt64Ty()), TAG_SHIFT);
  return b.CreateICmpEQ(tag, b.getInt64(SHARED_TAG));
}

// Leaves the original on the likely side of a branch, and returns a copy on the other.
Instruction* copy_if(Value* condition, Instruction& original) {
  Instruction *taken, *not_taken, *copy = original.clone();
  MDNode* rarely = MDBuilder(original.getContext()).createBranchWeights(1, 8);

  SplitBlockAndInsertIfThenElse(condition, &original, &taken, &not_taken, rarely);
  if (!original.use_empty()) {
    PHINode* result = PHINode::Create(original.getType(), 2, "", original.getParent()->begin());
    original.replaceAllUsesWith(result);
    result->addIncoming(copy, taken->getParent());
    result->addIncoming(&original, not_taken->getParent());
  }
  original.moveBefore(not_taken);
  copy->insertBefore(taken);
  copy->dropUnknownNonDebugMetadata();
  return copy;
}

void redirect(Instruction& original, const Access& access) {
  Module& module = *original.getModule();
  const uint64_t bytes = module.getDataLayout().getTypeStoreSize(access.type);
  Value* pointer = original.getOperand(access.pointer_operand);
  if (bytes > MAX_OPERAND || !may_be_shared(pointer)) return;

  IRBuilder<> b(&original);
  FunctionCallee open = agent(module, "mvee_open", b.getPtrTy(), {b.getPtrTy(), b.getInt32Ty()});
  Instruction* copy = copy_if(
      b.CreateAnd(has_shared_tag(b, pointer), b.CreateIsNotNull(open.getCallee())), original);
  BasicBlock* attempt = copy->getParent();

  b.SetInsertPoint(copy);
  Value* how = b.getInt32(HOW(access.what, bytes) | WITH_EFFECT(effect_of(original)));
  copy->setOperand(access.pointer_operand, b.CreateCall(open, {pointer, how}));
  if (access.what == READ) return;

  b.SetInsertPoint(copy->getNextNode());
  Value* done = b.CreateCall(agent(module, "mvee_close", b.getInt8Ty(), {}));
  if (access.what == UPDATE) {
    Instruction* onward = attempt->getTerminator();
    b.CreateCondBr(b.CreateIsNotNull(done), onward->getSuccessor(0), attempt);
    onward->eraseFromParent();
  } else if (cast<StoreInst>(copy)->getOrdering() == AtomicOrdering::SequentiallyConsistent) {
    // The copy's own fence comes before the real store.
    b.CreateFence(AtomicOrdering::SequentiallyConsistent);
  }
}

// The back end would expand a short one into moves. Shared memory gets the wrapper instead.
void redirect(MemIntrinsic& original) {
  auto* transfer = dyn_cast<MemTransferInst>(&original);
  IRBuilder<> b(&original);
  Value* shared = has_shared_tag(b, original.getRawDest());
  if (transfer) shared = b.CreateOr(shared, has_shared_tag(b, transfer->getRawSource()));
  Instruction* copy = copy_if(shared, original);

  b.SetInsertPoint(copy);
  Value* second =
      transfer ? transfer->getRawSource() : b.CreateZExt(original.getArgOperand(1), b.getInt32Ty());
  FunctionCallee wrapper =
      original.getModule()->getOrInsertFunction(transfer ? "memmove" : "memset", b.getPtrTy(),
                                                b.getPtrTy(), second->getType(), b.getInt64Ty());
  Value* bytes = b.CreateZExt(original.getLength(), b.getInt64Ty());
  b.CreateCall(wrapper, {original.getRawDest(), second, bytes})->addFnAttr(Attribute::NoBuiltin);
  copy->eraseFromParent();
}

struct Redirect : PassInfoMixin<Redirect> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module& module, ModuleAnalysisManager&) {
    std::vector<Instruction*> profiled;
    for (Function& function : module) {
      for (Instruction& each : instructions(function)) {
        if (is_profiled(each)) profiled.push_back(&each);
      }
    }
    for (Instruction* each : profiled) {
      if (auto* burst = dyn_cast<MemIntrinsic>(each)) {
        redirect(*burst);
      } else if (auto access = access_of(*each)) {
        redirect(*each, *access);
      }
    }
    if (profiled.empty()) return PreservedAnalyses::all();
    // What was inferred of their effects on memory leaves out the agent's.
    for (Function& function : module) {
      if (!function.isDeclaration()) function.removeFnAttr(Attribute::Memory);
    }
    return PreservedAnalyses::none();
  }
};

}  // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "mvee", "1", [](PassBuilder& builder) {
            builder.registerOptimizerLastEPCallback(
                [](ModulePassManager& passes, OptimizationLevel) { passes.addPass(Redirect()); });
          }};
}
