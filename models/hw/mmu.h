// SPDX-License-Identifier: MIT
#pragma once

#include <array>

#include "hw/tlb.h"

namespace pinfold {

constexpr unsigned kMaxLevels = 4;

// The descriptors that a walk has found at its first few levels.
struct Path {
  std::array<std::uint64_t, kMaxLevels> descriptors{};
  unsigned levels = 0;
};

struct Walk {
  // Where it read, in order, and what it found there.
  std::array<Phys, kMaxLevels> descriptors;
  std::array<std::uint64_t, kMaxLevels> values;
  unsigned steps = 0;
  std::optional<Translation> translation;  // none for a translation fault
  Rights kernel_rights = 0;
  // The page has a dirty bit, which is clear.
  bool clean = false;
  // The descriptor says that one TLB entry may serve 2 to this power of such pages.
  std::uint8_t run_shift = 0;

  Path path(unsigned levels) const { return {values, levels}; }

  // Takes the next step. Its descriptor comes from `given` if that reaches so far.
  template <typename Word>
  Word read(Phys at, const Ram& ram, const Path& given) {
    descriptors[steps] = at;
    values[steps] = steps < given.levels ? given.descriptors[steps] : ram.read<Word>(at);
    return values[steps++];
  }
};

struct TableFormat {
  unsigned descriptor_bytes;
  // Of the address range that one descriptor maps, from the first level on.
  std::array<std::uint8_t, kMaxLevels> level_shifts;
  unsigned asid_bits;
  // The bits of a descriptor that the walker sets itself.
  std::uint64_t walkers_bits = 0;
  // To invalidate one page removes all of its ASID's entries from the walk cache.
  bool pages_clear_walk_cache = false;
};

// What writing a system register means to the rest of the core.
struct Effect {
  bool rights_written = false;
  bool context_written = false;
  std::optional<Invalidation> invalidation{};
  // An address whose line leaves the caches.
  std::optional<Virt> flushed{};
  bool interrupt_sent = false;
  bool predictor_flushed = false;
};

// One core's translation registers and table format: all that an architecture has to say.
class Mmu {
 public:
  explicit Mmu(TableFormat format) : format_(format) {}
  virtual ~Mmu() = default;

  // Throws std::domain_error if the guest switches on something that is not modelled.
  virtual Effect write(std::uint32_t reg, std::uint64_t value) = 0;
  // `root` is what root() gave, now or earlier.
  virtual Walk walk_from(Phys root, Virt address, const Ram& ram, const Path& given) const = 0;
  // Does the rights register let this core make the access to pages that have `tag`?
  virtual bool opens(Tag tag, Access access = Access::Load) const = 0;
  // Does an access that faults remove its page from the TLBs?
  virtual bool faults_invalidate() const = 0;

  Walk walk(Virt address, const Ram& ram) const {
    static constexpr Path kNone;
    return walk_from(root_, address, ram, kNone);
  }
  const TableFormat& format() const { return format_; }
  bool enabled() const { return enabled_; }
  // The process's page tables, and the ASID or PCID of their entries.
  Phys root() const { return root_; }
  Asid asid() const { return asid_; }

 protected:
  bool enabled_ = false;
  Phys root_{};
  Asid asid_ = 0;

 private:
  TableFormat format_;
};

}  // namespace pinfold
