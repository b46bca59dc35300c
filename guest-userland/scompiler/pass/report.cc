// SPDX-License-Identifier: MIT
#include "report.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace shreds {
namespace {

const DILocation *place(const Instruction *at) {
  const DILocation *found = at ? at->getDebugLoc().get() : nullptr;
  return found && found->getLine() ? found : nullptr;
}

// From the current folder, since the file may have been compiled in another.
std::string path_of(const DILocation &at) {
  SmallString<256> path(at.getFilename()), here;
  sys::fs::make_absolute(at.getDirectory(), path);
  if (!sys::fs::current_path(here)) sys::path::replace_path_prefix(path, (here + "/").str(), "");
  return path.str().str();
}

std::string source_line(const DILocation &at) {
  auto file = MemoryBuffer::getFile(path_of(at));
  StringRef rest = file ? (*file)->getBuffer() : "";
  for (unsigned line = 1; line < at.getLine(); line++) rest = rest.split('\n').second;
  return rest.split('\n').first.rtrim().str();
}

void show(SourceMgr::DiagKind kind, const DILocation *at, const std::string &text) {
  SourceMgr none;
  if (!at) return SMDiagnostic("", kind, text).print("shred-cc", errs());
  std::string line = source_line(*at);
  // With no column, no caret stands under a line that could not be read.
  int column = line.empty() ? -1 : int(at->getColumn()) - 1;
  SMDiagnostic(none, {}, path_of(*at), at->getLine(), column, kind, text, line, {})
      .print(nullptr, errs());
}

StringRef source_name(const Value &value) { return value.getName().split('.').first; }

}  // namespace

bool Report::print(SourceMgr::DiagKind kind, const Instruction *at, const Twine &text,
                   Remarks notes) {
  erase_if(notes, [](const Remark &note) { return !place(note.at); });
  if (!place(at) && !notes.empty()) {
    at = notes.front().at;
    notes.erase(notes.begin());
  }
  const DILocation *first = place(at);
  std::string key = first ? (first->getFilename() + ":" + Twine(first->getLine())).str() : "";
  if (!seen_.insert(key + text.str()).second) return false;

  show(kind, first, text.str());
  for (const Remark &note : notes) show(SourceMgr::DK_Note, place(note.at), note.text);
  return true;
}

void Report::error(const Instruction *at, const Twine &text, Remarks notes) {
  errors_ += print(SourceMgr::DK_Error, at, text, std::move(notes));
}

void Report::error(StringRef file, int line, const Twine &text) {
  SourceMgr none;
  SMDiagnostic(none, {}, file, line, -1, SourceMgr::DK_Error, text.str(), "", {})
      .print(nullptr, errs());
  errors_++;
}

// The driver sets the variable from -w and -Werror, since LLD reads options before it has plugins.
void Report::warning(const Instruction *at, const Twine &text, Remarks notes) {
  StringRef wanted = getenv("SHRED_CC_WARNINGS");
  if (wanted == "error") return error(at, text + " [-Werror]", std::move(notes));
  if (wanted != "none") print(SourceMgr::DK_Warning, at, text, std::move(notes));
}

void Report::conclude(Module &module) const {
  if (!errors_) return;
  module.getContext().emitError(Twine(errors_) + (errors_ > 1 ? " errors" : " error") +
                                " in shreds");
  for (Function &function : module) {
    if (function.isDeclaration()) continue;
    function.dropAllReferences();
    IRBuilder<>(BasicBlock::Create(module.getContext(), "", &function)).CreateUnreachable();
  }
}

const Instruction *a_use_of(const Value &value) {
  SetVector<const Value *> seen;
  seen.insert(&value);
  for (size_t i = 0; i < seen.size(); i++) {
    auto *step = dyn_cast<Instruction>(seen[i]);
    if (place(step)) return step;
    if (!step) seen.insert(seen[i]->user_begin(), seen[i]->user_end());
  }
  return nullptr;
}

std::string quoted(const Value &value) { return "'" + source_name(value).str() + "'"; }

Value *place_text(IRBuilder<> &builder, const Instruction &at) {
  if (is_library(*at.getFunction())) return ConstantPointerNull::get(builder.getPtrTy());
  const DILocation *found = place(&at);
  if (DISubprogram *scope = at.getFunction()->getSubprogram(); scope && !found) {
    found = DILocation::get(at.getContext(), scope->getLine(), 0, scope);
  }
  return builder.CreateGlobalStringPtr(
      found ? (sys::path::filename(found->getFilename()) + ":" + Twine(found->getLine())).str()
            : source_name(*at.getFunction()).str());
}

}  // namespace shreds
