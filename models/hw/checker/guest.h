// SPDX-License-Identifier: MIT
#pragma once

#include <array>

#include "hw/call_stack.h"
#include "hw/mmu.h"

namespace pinfold {

// A system call that may change the caller's own mappings.
struct MappingCall {
  std::uint64_t number;
  std::array<std::uint64_t, 4> arguments;
};

// What such a call has told its caller: the range now allows no more than `left`.
struct Revocation {
  Virt start;
  std::uint64_t bytes;
  Rights left;
};

// What the checker must know of the guest's kernel, which the hardware does not show.
class GuestKernel {
 public:
  // On whose behalf some code runs.
  enum class Context {
    Thread,
    Interrupt,
    // It takes pages away or moves them unasked, and owes the invalidation only before it frees
    // them.
    Reclaim,
  };
  // Offsets in RAM.
  struct Extent {
    std::uint64_t start, bytes;
  };

  virtual ~GuestKernel() = default;

  virtual bool owns(Virt address) const = 0;
  virtual Context context_of(const Trace& trace) const = 0;

  // Where the kernel keeps its record of a frame, if it has one.
  virtual std::optional<Extent> record_of(Phys frame, const Mmu& mmu) const = 0;
  // Does this code write to a frame's record only when it frees the frame?
  virtual bool frees(Virt code) const = 0;

  // A kernel may clear a descriptor only to learn of the page's next use, and then owes no
  // invalidation. If the walk ended at such a one, this gives it the page that it stands for.
  virtual void restore_aged(Walk& walk, Virt address, Asid asid) const = 0;

  // Otherwise an ended process's entries stay until its ASID is used again.
  virtual bool flushes_at_exit() const { return true; }
  // Otherwise an address space has the same ASID on every core.
  virtual bool has_asids_per_core() const { return false; }

  // Is asked as the running thread returns from the call.
  virtual std::vector<Revocation> promises_of(const MappingCall& call) const = 0;
};

}  // namespace pinfold
