// SPDX-License-Identifier: MIT
// What each pointer of the program is seen to point at: Andersen's analysis, with fields.
// It ignores what other code and unknown pointers write. So it may ground a message or add a target
// to a call, but never spare a check.
#pragma once

#include <deque>

#include "names.h"

namespace shreds {

class PointsTo {
 public:
  struct Targets {
    // Variables, functions and calls that allocate, each with an offset in bytes or kAnywhere.
    SmallVector<std::pair<Value *, int>, 1> objects;
    bool more = false;

    bool known() const { return !more && !objects.empty(); }
  };

  explicit PointsTo(const DataLayout &layout) : layout_(layout) {}

  // Functions can be added between questions, as the call graph grows.
  void add(Function &function);
  void add_call(CallBase &call);
  void add_copy(Value *from, Value *to) { connect(node(from), node(to)); }
  Targets of(Value *pointer);
  // Before it is deleted, since another may get its address.
  void forget(Value &value) { values_.erase(&value); }

 private:
  static constexpr int kAnywhere = -1;

  struct Node {
    Targets targets;
    // Each with the offset that it adds.
    SmallVector<std::pair<Node *, int>, 1> copies;
    // What is loaded and stored through this pointer.
    SmallVector<Node *, 0> loads, stores;
    bool queued = false;
  };
  // What is written at an unknown offset is in every field, and what is read there is from any.
  struct Contents {
    Node *written, *read;
    std::map<int, Node *> fields;
  };

  Node *fresh() { return &nodes_.emplace_back(); }
  Node *node(Value *value);
  Node *result(Function &function);
  Node *shifted(Node *pointer, int offset);
  Contents &contents(Value *object);
  Node *field(Value *object, int offset, bool to_write);
  void initialise(GlobalVariable &variable, Constant *part, int offset);

  void add_instruction(Instruction &each);
  void add_transfer(Node *to, Node *from, Value *size);
  void add_variable(CallBase &block);
  void access(Node *pointer, Node *value, bool to_write);
  void connect(Node *from, Node *to, int offset = 0);
  void merge(const Targets &from, Node *to, int offset = 0);
  void solve();

  const DataLayout &layout_;
  std::deque<Node> nodes_;
  DenseMap<Value *, Node *> values_, results_;
  std::map<Value *, Contents> contents_;
  DenseSet<std::pair<Node *, Node *>> edges_;
  std::deque<Node *> queue_;
};

// Whether it is a call that gives memory in the current pool.
bool allocates_in_pool(const Value *value);

}  // namespace shreds
