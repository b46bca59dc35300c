// SPDX-License-Identifier: MIT
#include "hw/region.h"

#include <algorithm>

namespace pinfold {

void Region::begin(const Machine& machine, Cycles now) {
  if (depth_++ > 0) return;
  began_ = now;
  at_begin_.clear();
  for (const Core& core : machine.cores()) at_begin_.push_back(core.counters());
}

bool Region::end(const Machine& machine, Cycles now) {
  if (depth_ == 0) return false;
  if (--depth_ > 0) return true;

  // The marks may come from two cores, whose clocks can be up to a quantum apart.
  cycles_ += std::max(now, began_) - began_;
  per_core_.resize(at_begin_.size());
  for (unsigned core = 0; core < per_core_.size(); ++core) {
    add_difference(per_core_[core], machine.cores()[core].counters(), at_begin_[core]);
  }
  return true;
}

}  // namespace pinfold
