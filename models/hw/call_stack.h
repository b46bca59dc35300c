// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "hw/types.h"

namespace pinfold {

// Where some code was running, and then the return address of each of its callers.
using Trace = std::vector<Virt>;

// A thread's calls that have not returned, as far as its branches show them. It needs no unwinding
// tables. A function that was left by a jump, as in a tail call, does not appear.
class CallStack {
 public:
  void note_call(Virt return_address) {
    frames_[top_++ % kFrames] = return_address;
    depth_ = std::min(depth_ + 1, kFrames);
  }

  // A return may skip frames, as longjmp() does. One that matches no call changes nothing.
  void note_return(Virt target) {
    for (unsigned index = 0; index < depth_; ++index) {
      if (frame(index) == target) return drop(index + 1);
    }
  }

  template <typename Test>
  void drop_while(Test test) {
    while (depth_ && test(frame(0))) drop(1);
  }
  void drop(unsigned frames) {
    frames = std::min(frames, depth_);
    top_ -= frames;
    depth_ -= frames;
  }
  void clear() { depth_ = 0; }

  // The innermost is 0.
  Virt frame(unsigned index) const { return frames_[(top_ - 1 - index) % kFrames]; }
  unsigned depth() const { return depth_; }

  Trace trace(Virt code) const {
    Trace trace(1 + depth_, code);
    for (unsigned index = 0; index < depth_; ++index) trace[1 + index] = frame(index);
    return trace;
  }

 private:
  // Of a deeper stack, the outermost are lost.
  static constexpr unsigned kFrames = 64;

  unsigned top_ = 0, depth_ = 0;
  std::array<Virt, kFrames> frames_{};
};

}  // namespace pinfold
