// SPDX-License-Identifier: MIT
// Errors and warnings in Clang's form, from the compiler and from the linker alike.
#pragma once

#include "names.h"

namespace shreds {

struct Remark {
  const Instruction *at;
  std::string text;
};
using Remarks = std::vector<Remark>;

class Report {
 public:
  // Remarks on code with no source, such as the in-shred libc's, are left out. If `at` is such
  // code, the first note that has a place lends it.
  void error(const Instruction *at, const Twine &text, Remarks notes = {});
  // For a declaration, which has no instruction.
  void error(StringRef file, int line, const Twine &text);
  void warning(const Instruction *at, const Twine &text, Remarks notes = {});

  bool failed() const { return errors_; }
  // Fails the compilation, and leaves nothing for later passes to trip over.
  void conclude(Module &module) const;

 private:
  bool print(SourceMgr::DiagKind kind, const Instruction *at, const Twine &text, Remarks notes);

  int errors_ = 0;
  // Code is copied, but a line is reported once.
  std::set<std::string> seen_;
};

// An instruction that uses the value, if only through other constants and variables.
const Instruction *a_use_of(const Value &value);
// As the source has it, in quotes.
std::string quoted(const Value &function_or_global);
// A constant "file:line", for a message at run time. It is null in the library: see note_places().
Value *place_text(IRBuilder<> &builder, const Instruction &at);

}  // namespace shreds
