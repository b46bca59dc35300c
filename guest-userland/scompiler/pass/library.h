// SPDX-License-Identifier: MIT
// The runtime and the in-shred libc, which join a program as bitcode.
#pragma once

#include "names.h"

namespace shreds {

// A file that the driver has built for this target.
std::string support_file(StringRef name);

// Their functions get names of their own, so that ordinary code still calls glibc's.
void link_library(Module &module);
// By the name that the source uses; or null.
Function *library_function(Module &module, StringRef name);
// As call(), for a function of the runtime.
CallInst *call_runtime(IRBuilder<> &at, StringRef name, ArrayRef<Value *> arguments = {});

// -fshred-baseline: the program is to run without protection, and so gets no run-time check.
bool is_baseline();

}  // namespace shreds
