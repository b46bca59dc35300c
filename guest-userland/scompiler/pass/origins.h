// SPDX-License-Identifier: MIT
// Follows, as the program runs, where each value that it copies was loaded from. The runtime can
// then tell from that address whether the value is pool data.
#pragma once

#include "addresses.h"

namespace shreds {

class Origins {
 public:
  // Whether a read of so many bytes is sure to give no pool data.
  using IsHarmless = std::function<bool(Value *address, uint64_t bytes)>;

  Origins(Addresses &addresses, IsHarmless is_harmless)
      : addresses_(addresses), is_harmless_(std::move(is_harmless)) {}

  // From memory that may hold pool data, by this function or another.
  bool may_be_loaded(Value *value);
  // The address that the value was loaded from, or null if it was computed. This adds code.
  Value *of(Value *value);
  // The values whose bits it combines, without those that are never loaded.
  SmallVector<Value *, 4> parts_of(Value *value);
  // One origin for several, which is pool data if any of them is.
  static Value *merge(IRBuilder<> &at, ArrayRef<Value *> origins);

  // Where a caller leaves the origin of its variable arguments, and their size.
  static Value *arguments_slot(IRBuilder<> &at);
  static Value *arguments_size_slot(IRBuilder<> &at);

 private:
  Value *of_load(Instruction &load, IRBuilder<> &at);
  Value *of_result(Function &callee, IRBuilder<> &at);
  Value *of_parts(Instruction &step, IRBuilder<> &at);
  Value *of_step(Instruction &step, IRBuilder<> &at);
  Value *of_parameter(Argument &parameter);

  Addresses &addresses_;
  IsHarmless is_harmless_;
  DenseMap<Value *, Value *> origins_;
  DenseMap<Value *, bool> is_loaded_;
  DenseSet<Function *> returning_;
};

}  // namespace shreds
