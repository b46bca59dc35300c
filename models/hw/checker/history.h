// SPDX-License-Identifier: MIT
#pragma once

#include "hw/checker/thread.h"

namespace pinfold {

// The latest invalidations, so that a report can say why each of them missed an entry.
class History {
 public:
  struct Issued {
    Invalidation what;
    unsigned core;
    // Where it was issued, and that function's callers. Zeros fill the rest.
    std::array<Virt, 4> trace;
    // Only for comparing, since the thread may be gone.
    const Thread* thread;
    std::uint64_t time = 0;
  };

  struct Miss {
    enum class Reason {
      TooEarly,
      OtherCore,
      OtherAsid,
      OtherPage,
      SparesGlobal,
      NotCompleted,
      LastLevel
    };
    Issued issued;
    Reason reason;
  };

  // Each invalidation moves this on, and so does each request for one.
  std::uint64_t now() const { return now_; }
  void note_request() { ++now_; }
  void add(Issued issued) {
    issued.time = ++now_;
    ring_[count_++ % ring_.size()] = issued;
  }

  // For an entry that the core still has: the first few invalidations since the change. Before them
  // comes the last one of the same thread's that would have served if it had come later.
  std::vector<Miss> explain(const Change& change, unsigned core, const Translation& entry,
                            bool in_walk_cache) const;

 private:
  std::uint64_t now_ = 0, count_ = 0;
  std::array<Issued, 256> ring_{};
};

}  // namespace pinfold
