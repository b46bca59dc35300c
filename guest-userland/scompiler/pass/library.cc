// SPDX-License-Identifier: MIT
#include "library.h"

namespace shreds {
namespace {

constexpr StringLiteral kSuffix = ".library";

void link_part(Module &module, StringRef file, StringRef attribute) {
  SMDiagnostic problem;
  std::unique_ptr<Module> part = parseIRFile(support_file(file), problem, module.getContext());
  if (!part) report_fatal_error(problem.getFilename() + ": " + problem.getMessage(), false);

  // The program's flags hold, whatever these were compiled with.
  for (NamedMDNode &each : make_early_inc_range(part->named_metadata())) each.eraseFromParent();
  part->setTargetTriple(module.getTargetTriple());
  for (Function &function : *part) {
    if (function.isDeclaration()) continue;
    bool is_public = !function.hasLocalLinkage();
    function.addFnAttr(attribute, is_public ? function.getName() : "");
    if (is_public) function.setName(function.getName() + kSuffix);
  }
  Linker::linkModules(module, std::move(part), Linker::None,
                      [](Module &whole, const StringSet<> &names) {
                        for (StringRef name : names.keys()) {
                          whole.getNamedValue(name)->setLinkage(GlobalValue::InternalLinkage);
                        }
                      });
}

}  // namespace

std::string support_file(StringRef name) {
  const char *folder = getenv("SHRED_CC_FOLDER");
  if (!folder) report_fatal_error("a program with shreds is linked by shred-cc", false);
  return (folder + ("/" + name)).str();
}

bool is_baseline() { return StringRef(getenv("SHRED_CC_BASELINE")) == "yes"; }

void link_library(Module &module) {
  if (library_function(module, "__shred_begin")) return;
  link_part(module, "runtime.bc", kRuntime);
  link_part(module, "libc.bc", kLibc);
}

Function *library_function(Module &module, StringRef name) {
  return module.getFunction((name + kSuffix).str());
}

CallInst *call_runtime(IRBuilder<> &at, StringRef name, ArrayRef<Value *> arguments) {
  Function *function = library_function(*at.GetInsertBlock()->getModule(), name);
  CallInst *made = at.CreateCall(function, arguments);
  made->setCallingConv(function->getCallingConv());
  return made;
}

}  // namespace shreds
