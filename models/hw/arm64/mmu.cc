// SPDX-License-Identifier: MIT
#include "hw/arm64/mmu.h"

#include <stdexcept>
#include <utility>

namespace pinfold::arm64 {
namespace {

constexpr std::uint64_t bit(unsigned number) { return std::uint64_t{1} << number; }

// Of a descriptor. At the last level, kTable stands for a page.
constexpr std::uint64_t kValid = bit(0), kTable = bit(1), kUser = bit(6), kReadOnly = bit(7),
                        kNotGlobal = bit(11), kContiguous = bit(52), kKernelNoExecute = bit(53),
                        kUserNoExecute = bit(54);
constexpr std::uint64_t kFrame = low_bits(48) & ~low_bits(kPageShift);
constexpr unsigned kKeyShift = 60, kContiguousShift = 4;

// Of TCR_EL1: T0SZ, TG0, T1SZ and TG1, and their values for 48 bits and pages of 4 KiB.
constexpr std::uint64_t kShape = 0xc03f'c03f, kFourLevels = 0x8010'0010;
constexpr std::uint64_t kAsidInTtbr1 = bit(22), kWideAsids = bit(36);
// Of TCR2_EL1.
constexpr std::uint64_t kUserOverlays = bit(2), kKernelOverlays = bit(3);

constexpr char kOtherShape[] =
    "the models walk only four levels of 4 KiB pages. Build the kernel with ARM64_4K_PAGES and "
    "ARM64_VA_BITS_48";
constexpr char kOtherInvalidation[] = "the models know only the TLB invalidations of Armv8.0";
constexpr char kNoKernelOverlays[] = "the models have no overlays for the kernel's own accesses";

Rights rights(bool reads, bool writes, bool executes) {
  return (reads ? right_to(Access::Load) : 0) | (reads && writes ? right_to(Access::Store) : 0) |
         (executes ? right_to(Access::Fetch) : 0);
}

}  // namespace

Mmu::Mmu()
    : pinfold::Mmu({.descriptor_bytes = 8, .level_shifts = {39, 30, 21, 12}, .asid_bits = 16}) {}

Asid Mmu::asid_in(std::uint64_t value) const {
  return value >> 48 & low_bits(tcr_ & kWideAsids ? 16 : 8);
}

// CRm is 3 for all cores, and 7 for this one. Op2 is the scope, and 4 more for the last level
// alone.
Invalidation Mmu::decode_invalidation(std::uint32_t reg, std::uint64_t value) const {
  using enum Invalidation::Scope;
  constexpr Invalidation::Scope kByOp2[] = {Everything, Page, Asid, PageAnyAsid};
  const unsigned crm = reg >> 4 & 15;
  if (crm != 3 && crm != 7) throw std::domain_error(kOtherInvalidation);
  // The operand has bits 55 to 12 of the address.
  const std::int64_t top_aligned = value << (kPageShift + 8);
  return {.scope = kByOp2[reg & 3],
          .broadcast = crm == 3,
          .address = Virt{static_cast<std::uint64_t>(top_aligned >> 8)},
          .asid = asid_in(value),
          .last_level = (reg & 4) != 0};
}

Effect Mmu::write(std::uint32_t reg, std::uint64_t value) {
  switch (reg) {
    case POR_EL0: por_ = value; return {.rights_written = true};
    case SCTLR_EL1: enabled_ = value & 1; break;
    case TTBR0_EL1: ttbr0_ = value; break;
    case TTBR1_EL1: ttbr1_ = value; break;
    case TCR_EL1: tcr_ = value; break;
    case TCR2_EL1:
      if (value & kKernelOverlays) throw std::domain_error(kNoKernelOverlays);
      has_overlays_ = value & kUserOverlays;
      break;
    default:
      if (reg >> 8 != TLBI_VMALLE1 >> 8) return {};
      return {.invalidation = decode_invalidation(reg, value)};
  }
  if (enabled_ && (tcr_ & kShape) != kFourLevels) throw std::domain_error(kOtherShape);
  root_ = Phys{ttbr0_ & kFrame};
  asid_ = asid_in(tcr_ & kAsidInTtbr1 ? ttbr1_ : ttbr0_);
  return {.context_written = true};
}

// A key has four bits: read, execute, write, and one that makes the value a reserved one.
bool Mmu::opens(Tag key, Access access) const {
  const unsigned needed = access == Access::Load ? 1 : access == Access::Fetch ? 2 : 4;
  return !has_overlays_ || (por_ >> 4 * key & (needed | 8)) == needed;
}

// The access flag is taken as set. Linux clears it only to learn of a page's next use, and then
// owes no invalidation. The limits that a table may put on its pages go when overlays are on.
Walk Mmu::walk_from(Phys ttbr0, Virt address, const Ram& ram, const Path& given) const {
  Walk walk;
  const std::int64_t top = static_cast<std::int64_t>(raw(address)) >> 48;
  if (top != 0 && top != -1) return walk;
  std::uint64_t descriptor = top ? ttbr1_ : raw(ttbr0);

  for (const unsigned shift : format().level_shifts) {
    const Phys at{(descriptor & kFrame) + 8 * (raw(address) >> shift & low_bits(9))};
    descriptor = walk.read<std::uint64_t>(at, ram, given);
    if (!(descriptor & kValid)) break;
    const bool has_table_bit = descriptor & kTable;
    if (has_table_bit && shift > kPageShift) continue;
    if (!has_table_bit && (shift == kPageShift || shift > 30)) break;

    const bool writable = !(descriptor & kReadOnly);
    walk.kernel_rights = rights(true, writable, !(descriptor & kKernelNoExecute));
    walk.run_shift = descriptor & kContiguous ? kContiguousShift : 0;
    walk.translation = {
        .page = Virt{raw(address) & ~low_bits(shift)},
        .frame = Phys{descriptor & kFrame & ~low_bits(shift)},
        .size_shift = static_cast<std::uint8_t>(shift),
        .tag = static_cast<Tag>(descriptor >> kKeyShift & 7),
        .global = !(descriptor & kNotGlobal),
        .asid = asid_,
        .user_rights = rights(descriptor & kUser, writable, !(descriptor & kUserNoExecute))};
    break;
  }
  return walk;
}

}  // namespace pinfold::arm64
