// SPDX-License-Identifier: MIT
#pragma once

#include <vector>

#include "hw/replacement.h"
#include "hw/types.h"

namespace pinfold {

// Hunts for races by slowing a core down in the kernel, as a hypervisor or a run of cache misses
// could. The core still takes interrupts. Which stretches are slow, and how slow, follows from the
// seed alone, so a run that fails can be repeated.
class SlowMotion {
 public:
  // What a stretch may follow.
  enum class Cue {
    Change,        // which widens the window before its invalidation
    ContextWrite,  // during which other cores may misjudge what this one has loaded
    KernelEntry,   // which only shifts threads against each other
  };

  SlowMotion(unsigned cores, std::uint64_t seed) : random_(seed, kStream), cores_(cores) {}

  void offer(unsigned core, Cue cue, Cycles now);
  void end(unsigned core) { cores_[core].blocks_left = 0; }
  // How long the core must wait before its next block.
  Cycles take_delay(unsigned core);

 private:
  struct CoreState {
    unsigned blocks_left = 0;
    Cycles delay = 0;
    // No stretch begins before this time. It bounds how much longer a run becomes.
    Cycles rests_until = 0;
  };

  // The caches have the lower ones.
  static constexpr unsigned kStream = 63;

  Xorshift random_;
  std::vector<CoreState> cores_;
};

}  // namespace pinfold
