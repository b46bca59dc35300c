// SPDX-License-Identifier: MIT
// Follows, as the program runs, where each value that it copies was loaded from. The runtime can
// then tell from that address whether the value is pool data.
#pragma once

#include "names.h"

namespace shreds {

class Origins {
 public:
  // Whether a read of so many bytes is sure to give no pool data.
  using IsHarmless = std::function<bool(Value *address, uint64_t bytes)>;

  explicit Origins(IsHarmless is_harmless) : is_harmless_(std::move(is_harmless)) {}

  // From memory that may hold pool data, by this function or another.
  bool may_be_loaded(Value *value);
  // The address that the value was loaded from, or null if it was computed. This adds code.
  Value *of(Value *value);
  // Of two origins, one that is pool data if either is.
  static Value *either(IRBuilder<> &at, Value *first, Value *second);

  // Where a caller leaves the origin of its variable arguments, and their size.
  static Value *arguments_slot(IRBuilder<> &at);
  static Value *arguments_size_slot(IRBuilder<> &at);

 private:
  Value *of_load(Instruction &load, IRBuilder<> &at);
  Value *of_result(Function &callee, IRBuilder<> &at);
  Value *of_step(Instruction &step, IRBuilder<> &at);
  Value *of_parameter(Argument &parameter);

  IsHarmless is_harmless_;
  DenseMap<Value *, Value *> origins_;
  DenseMap<Value *, bool> is_loaded_;
  DenseSet<Function *> returning_;
};

}  // namespace shreds
