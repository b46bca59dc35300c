// SPDX-License-Identifier: MIT
// How a function and its shreds use one local variable, and so where that variable can live.
#pragma once

#include "regions.h"

namespace shreds {

class Usage {
 public:
  Usage(AllocaInst &local, ArrayRef<Region> regions);

  // It, and the pointers that can only be into it. They may cross the border of a shred.
  SetVector<Instruction *> pointers;
  SmallSetVector<const Region *, 2> regions;
  // The marks of its lifetime, and those of them that lie outside any shred.
  std::vector<Instruction *> lifetime, lifetime_outside;
  // Outside any shred: what only writes to it, and whether anything else needs it there.
  std::vector<Instruction *> writes;
  bool is_read_outside = false;
  // A shred hands out a pointer that may lead to it.
  bool is_reached_outside = false;
  // See Reach.
  Instruction *escape = nullptr;

  // Whether one run of one shred is all that uses it in a lifetime.
  bool is_fleeting() const;
  // Whether nothing from that shred's exit to the end of the lifetime could use an escaped address.
  bool is_left_alone() const;
  bool precedes_a_shred(Instruction &write) const;
  bool follows_a_shred(Instruction &write) const;
  // The user, except where a shred leaves a choice between a marked variable and another.
  Instruction *place_of(const Use &use) const;

 private:
  void find_pointers(const SetVector<Value *> &candidates);
  bool is_arithmetic(const Instruction &user) const;
  void classify(Use &use, ArrayRef<Region> all);
  // Whether any of the instructions that can run after `from`, in one lifetime, passes the test.
  bool leads_to(Instruction &from, function_ref<bool(Instruction &)> test) const;

  AllocaInst &local_;
  bool is_marked_;
  // The calls such as setjmp(), to which any later call may come back.
  std::vector<Instruction *> landings_;
};

}  // namespace shreds
