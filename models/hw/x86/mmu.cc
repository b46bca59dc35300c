// SPDX-License-Identifier: MIT
#include "hw/x86/mmu.h"

#include <utility>

namespace pinfold::x86 {
namespace {

using Scope = Invalidation::Scope;

constexpr std::uint64_t kPresent = 1 << 0, kWritable = 1 << 1, kUser = 1 << 2, kAccessed = 1 << 5,
                        kDirty = 1 << 6, kLarge = 1 << 7, kGlobal = 1 << 8,
                        kNoExecute = std::uint64_t{1} << 63;
constexpr std::uint64_t kFrame = low_bits(52) & ~low_bits(kPageShift);
constexpr unsigned kKeyShift = 59;

Asid pcid_of(std::uint64_t value) { return value & low_bits(kPageShift); }
Virt page_of(std::uint64_t value) { return Virt{value & ~low_bits(kPageShift)}; }

Effect invalidate(Scope scope, Virt page = {}, Asid pcid = 0) {
  return {.invalidation = Invalidation{.scope = scope, .address = page, .asid = pcid}};
}

// Each level can only take rights away.
Rights rights(std::uint64_t all_levels, std::uint64_t any_level) {
  return right_to(Access::Load) | (all_levels & kWritable ? right_to(Access::Store) : 0) |
         (any_level & kNoExecute ? 0 : right_to(Access::Fetch));
}

}  // namespace

// Volume 3A, 4.10.4.1, says what INVLPG does to the paging-structure caches.
Mmu::Mmu()
    : pinfold::Mmu({.descriptor_bytes = 8,
                    .level_shifts = {39, 30, 21, 12},
                    .asid_bits = 12,
                    .walkers_bits = kAccessed | kDirty,
                    .pages_clear_walk_cache = true}) {}

Effect Mmu::write(std::uint32_t reg, std::uint64_t value) {
  switch (reg) {
    case PKRU: pkru_ = value; return {.rights_written = true};
    case CR0: {
      const bool was_enabled = std::exchange(enabled_, value & kCr0Paging);
      if (was_enabled == enabled_) return {};
      Effect effect = enabled_ ? Effect{} : invalidate(Scope::Everything);
      effect.context_written = true;
      return effect;
    }
    case CR3: return write_cr3(value);
    case CR4: return write_cr4(value);
    case INVLPG: return invalidate(Scope::Page, page_of(value), asid_);
    case INVPCID_ADDRESS: return invalidate(Scope::Page, page_of(value), pcid_of(value));
    case INVPCID_SINGLE: return invalidate(Scope::Asid, {}, pcid_of(value));
    case INVPCID_ALL: return invalidate(Scope::Everything);
    case INVPCID_NON_GLOBAL: return invalidate(Scope::EveryAsid);
    case CLFLUSH: return {.flushed = Virt{value}};
    case ICR: return {.interrupt_sent = true};
    case PRED_CMD: return {.predictor_flushed = true};
    default: return {};
  }
}

// Without PCIDs, all entries belong to PCID 0.
Effect Mmu::write_cr3(std::uint64_t value) {
  root_ = Phys{value & kFrame};
  asid_ = cr4_ & kCr4Pcid ? pcid_of(value) : 0;

  const bool keeps = cr4_ & kCr4Pcid && value & kCr3KeepEntries;
  Effect effect = keeps ? Effect{} : invalidate(Scope::Asid, {}, asid_);
  effect.context_written = true;
  return effect;
}

Effect Mmu::write_cr4(std::uint64_t value) {
  const std::uint64_t old = std::exchange(cr4_, value);
  if (!(value & kCr4Pcid)) asid_ = 0;
  const bool flushes = (old ^ value) & kCr4GlobalPages || old & ~value & kCr4Pcid;
  return flushes ? invalidate(Scope::Everything) : Effect{};
}

// A key has two bits: the low one disables all data access, and the high one writes.
bool Mmu::opens(Tag key, Access access) const {
  if (access == Access::Fetch || !(cr4_ & kCr4Keys)) return true;
  return !(pkru_ >> 2 * key & (access == Access::Store ? 0b11 : 0b01));
}

Walk Mmu::walk_from(Phys root, Virt address, const Ram& ram, const Path& given) const {
  Walk walk;
  std::uint64_t descriptor = raw(root), all_levels = ~std::uint64_t{0}, any_level = 0;

  for (const unsigned shift : format().level_shifts) {
    const Phys at{(descriptor & kFrame) + 8 * (raw(address) >> shift & low_bits(9))};
    descriptor = walk.read<std::uint64_t>(at, ram, given);
    if (!(descriptor & kPresent)) break;
    all_levels &= descriptor;
    any_level |= descriptor;

    if (shift == kPageShift || (shift <= 30 && descriptor & kLarge)) {
      walk.kernel_rights = rights(all_levels, any_level);
      walk.clean = !(descriptor & kDirty);
      walk.translation = {.page = Virt{raw(address) & ~low_bits(shift)},
                          .frame = Phys{descriptor & kFrame & ~low_bits(shift)},
                          .size_shift = static_cast<std::uint8_t>(shift),
                          .tag = static_cast<Tag>(descriptor >> kKeyShift & 15),
                          .global = descriptor & kGlobal && cr4_ & kCr4GlobalPages,
                          .asid = asid_,
                          .user_rights = all_levels & kUser ? walk.kernel_rights : Rights{}};
      break;
    }
  }
  return walk;
}

}  // namespace pinfold::x86
