// SPDX-License-Identifier: MIT
// The places where a shred's code puts data into memory without transforming it.
#pragma once

#include "names.h"

namespace shreds {

struct Copy {
  enum Kind {
    // `from` is a value: a store, and the "%c" of sprintf().
    kValue,
    kCharacter,
    // `from` is an address: memcpy(), and the "%s" of sprintf(), which ends in one.
    kBlock,
    kText,
    // What a shred reads from a file or a socket counts as pool data. There is no `from`.
    kInput
  };
  Kind kind;
  Instruction *at;
  Value *to, *from = nullptr;
};

// A pointer is no secret, but only the runtime can tell one from data that a union has made one.
enum class Pointers { kNot, kToo };

// Without those that shred_export() allows.
std::vector<Copy> copies_in(Function &function, Pointers pointers);
// The indexes of a call's variable arguments that the callee may store unchanged.
std::vector<unsigned> copied_arguments(CallBase &call);

// The address of a load, an atomic operation, or an intrinsic that loads vectors. Null for any
// other value.
Value *address_read_by(Value *value);
uint64_t bytes_read_by(Value *value);

// The operands whose bits the instruction's result carries unchanged.
SmallVector<Value *, 2> conserved_operands(Instruction &instruction);
// The loads, parameters and results of calls that those lead back to.
SmallVector<Value *, 2> carried_by(Value *value, Pointers pointers);

std::vector<ReturnInst *> returns_of(Function &function);
// The callee, if it runs in shreds and is not trusted.
Function *checked_callee(const Value *value);

}  // namespace shreds
