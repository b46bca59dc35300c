// SPDX-License-Identifier: MIT
#pragma once

#include <array>

#include "hw/tlb.h"

namespace pinfold {

struct Walk {
  std::array<Phys, 4> descriptors;  // that it read, in order
  unsigned steps = 0;
  std::optional<Translation> translation;  // none for a translation fault
};

// What writing a system register means to the rest of the core.
struct Effect {
  bool rights_written = false;
  bool context_written = false;
  std::optional<Invalidation> invalidation{};
};

// One core's translation registers and table format: all that an architecture has to say.
class Mmu {
 public:
  virtual ~Mmu() = default;

  virtual Effect write(std::uint32_t reg, std::uint64_t value) = 0;
  virtual Walk walk(Virt address, const Ram& ram) const = 0;
  // Does the rights register let this core use pages that have `tag`?
  virtual bool opens(Tag tag) const = 0;

  bool enabled() const { return enabled_; }
  Asid asid() const { return asid_; }

 protected:
  bool enabled_ = false;
  Asid asid_ = 0;
};

}  // namespace pinfold
