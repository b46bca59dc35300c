// SPDX-License-Identifier: MIT
#include "gates.h"

#include "library.h"

namespace shreds {
namespace {

Function *wrap(Function &region) {
  LLVMContext &context = region.getContext();
  IRBuilder<> at(context);
  auto *type =
      FunctionType::get(at.getVoidTy(), {at.getPtrTy(), at.getInt32Ty(), at.getInt32Ty()}, false);
  // The gate's assembly names it, and takes fewer characters than C does.
  std::string name = region.getName().str();
  std::replace_if(
      name.begin(), name.end(), [](char each) { return !isAlnum(each) && each != '.'; }, '_');
  Function *start =
      Function::Create(type, GlobalValue::InternalLinkage, name + ".start", region.getParent());
  start->setSection(kSection);
  start->addFnAttrs(AttrBuilder(context, region.getAttributes().getFnAttrs()));
  at.SetInsertPoint(BasicBlock::Create(context, "", start));
  call_runtime(at, "__shred_begin", {start->getArg(1), start->getArg(2)});
  at.CreateCall(&region, start->getArg(0));
  call_runtime(at, "__shred_end");
  at.CreateUnreachable();
  return start;
}

std::vector<MDNode *> declarations(Module &module, StringRef kind) {
  NamedMDNode *all = module.getNamedMetadata(kind);
  return all ? std::vector<MDNode *>(all->op_begin(), all->op_end()) : std::vector<MDNode *>();
}

}  // namespace

void wrap_regions(Module &module) {
  DenseMap<Function *, Function *> starts;
  for (CallBase *run : calls_in(module, kRun)) {
    auto *region = cast<Function>(run->getArgOperand(0));
    // The others are in the originals of regions, which nothing runs.
    if (!is_inside(*region)) continue;
    Function *&start = starts[region];
    run->setArgOperand(0, start = start ? start : wrap(*region));
  }
}

void make_gates(Module &module, Report &report) {
  std::string text;
  raw_string_ostream assembly(text);
  for (MDNode *loan : declarations(module, kLend)) {
    assembly << "shred_loan " << pool_of(loan);
    for (unsigned byte : cast<MDString>(loan->getOperand(1))->getString().bytes()) {
      assembly << ", " << byte;
    }
    assembly << ", 0\n";
  }

  assembly << ".set .Lshred_baseline, " << is_baseline() << "\n";
  DenseMap<Function *, Function *> gates;
  for (CallBase *run : calls_in(module, kRun)) {
    auto *start = cast<Function>(run->getArgOperand(0));
    Function *&gate = gates[start];
    if (!gate) {
      gate = Function::Create(start->getFunctionType(), GlobalValue::ExternalLinkage,
                              start->getName().drop_back(strlen("start")) + "gate", module);
      gate->setVisibility(GlobalValue::HiddenVisibility);
      appendToCompilerUsed(module, start);
      auto [first, count] = pools_of(*start);
      bool borrowed = any_of(declarations(module, kBorrow), [&](MDNode *each) {
        return pool_of(each) >= first && pool_of(each) - first < count;
      });
      if (borrowed && count > 1) report.error(run, "SHRED_ONE_OF cannot include a borrowed pool");
      assembly << "shred_gate " << gate->getName() << ", " << start->getName() << ", " << first
               << ", " << count << ", " << borrowed << "\n";
    }
    run->setArgOperand(0, gate);
    run->setCalledFunction(module.getOrInsertFunction("__shred_pass", run->getFunctionType()));
  }
  if (gates.empty() && declarations(module, kLend).empty()) return;

  auto macros = errorOrToExpected(MemoryBuffer::getFile(support_file("gate.s")));
  // First, since the program's own assembly may leave any section or syntax behind.
  module.setModuleInlineAsm(ExitOnError("gate.s: ")(std::move(macros))->getBuffer().str() + text +
                            module.getModuleInlineAsm());
}

}  // namespace shreds
