// SPDX-License-Identifier: MIT
#pragma once

#include <vector>

#include "hw/machine.h"

namespace pinfold {

// What the whole machine did between marks. A region may be opened again, or by several
// threads at once; it covers the time in which it was open at all.
class Region {
 public:
  // `now` is the clock of the core that makes the mark.
  void begin(const Machine& machine, Cycles now);
  // False if it was not open.
  bool end(const Machine& machine, Cycles now);

  bool open() const { return depth_ > 0; }
  // These cover the periods that have ended.
  Cycles cycles() const { return cycles_; }
  const std::vector<Counters>& per_core() const { return per_core_; }

 private:
  std::uint64_t depth_ = 0;
  Cycles began_ = 0, cycles_ = 0;
  std::vector<Counters> at_begin_, per_core_;
};

}  // namespace pinfold
