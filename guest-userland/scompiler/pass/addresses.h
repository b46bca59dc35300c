// SPDX-License-Identifier: MIT
// What scalar evolution can tell of addresses, to spare checks or to take them out of loops.
#pragma once

#include "names.h"

namespace shreds {

// Its answers hold while the functions' blocks and branches stay as they are.
class Addresses {
 public:
  Addresses();
  ~Addresses();

  // Whether the store puts back what the load has just taken, in the same place.
  bool puts_back(Instruction &store, Value *load);

  // Asks before the access's loop about every address that it will walk over. The flag is set if
  // they are all in the pool, and in no clean local. Null if they are not known by then.
  Value *ask_before_loop(Instruction &access, Value *address);

 private:
  struct Analyses;
  Analyses &analyses_of(Instruction &step);

  std::map<Function *, std::unique_ptr<Analyses>> analyses_;
};

// Has the optimiser make a copy of such a loop without its checks, for when the flag is set.
void register_loop_versions(PassBuilder &builder);

}  // namespace shreds
