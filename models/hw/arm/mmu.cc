// SPDX-License-Identifier: MIT
#include "hw/arm/mmu.h"

#include <stdexcept>

namespace pinfold::arm {
namespace {

constexpr char kNoLongDescriptors[] =
    "this kernel uses LPAE, whose page tables the models cannot walk. Build it without ARM_LPAE";

constexpr std::uint32_t field(std::uint64_t word, unsigned high, unsigned low) {
  return word >> low & low_bits(high - low + 1);
}

// CRm is 3 for the inner shareable domain. The instruction-only and data-only forms (5 and 6)
// are treated as unified ones, as they are by cores with one main TLB.
Invalidation decode_invalidation(std::uint32_t reg, std::uint64_t value) {
  using enum Invalidation::Scope;
  constexpr Invalidation::Scope kByOpc2[] = {Everything, Page, Asid, PageAnyAsid};
  return {.scope = kByOpc2[field(reg, 1, 0)],
          .broadcast = field(reg, 7, 4) == 3,
          .address = Virt{value & ~low_bits(kPageShift)},
          .asid = static_cast<pinfold::Asid>(field(value, 7, 0))};
}

// Where a kind of descriptor keeps what. AP[0] is the bit below `ap1`.
struct Layout {
  unsigned size_shift, not_global, ap2, ap1, execute_never;
};

constexpr Layout kSupersection{24, 17, 15, 11, 4}, kSection{20, 17, 15, 11, 4};
constexpr Layout kLargePage{16, 11, 9, 5, 15}, kSmallPage{12, 11, 9, 5, 0};

Rights rights(std::uint32_t descriptor, const Layout& has, bool writable) {
  return right_to(Access::Load) | (writable ? right_to(Access::Store) : 0) |
         (field(descriptor, has.execute_never, has.execute_never) ? 0 : right_to(Access::Fetch));
}

// B3.7.1, without the access flag: AP[1] lets PL0 read, and only AP = 0b011 lets it write.
Rights user_rights(std::uint32_t descriptor, const Layout& has) {
  auto bit = [&](unsigned at) { return field(descriptor, at, at); };
  return bit(has.ap1) ? rights(descriptor, has, bit(has.ap1 - 1) && !bit(has.ap2)) : 0;
}

}  // namespace

Effect Mmu::write(std::uint32_t reg, std::uint64_t value) {
  switch (reg) {
    case DACR: dacr_ = value; return {.rights_written = true};
    case SCTLR: enabled_ = value & 1; break;
    case TTBR0: root_ = Phys{value}; break;
    case TTBR1: ttbr1_ = value; break;
    case TTBCR:
      if (field(value, 31, 31)) throw std::domain_error(kNoLongDescriptors);
      ttbcr_n_ = field(value, 2, 0);
      break;
    case CONTEXTIDR: asid_ = field(value, 7, 0); break;
    default:
      if (reg >> 8 == 8) return {.invalidation = decode_invalidation(reg, value)};
      return {};
  }
  return {.context_written = true};
}

// TTBR0 maps the lowest 4 GiB >> TTBCR.N, with a table that is smaller to match.
Phys Mmu::first_level_descriptor(Phys ttbr0, Virt address) const {
  const bool low = raw(address) >> (32 - ttbcr_n_) == 0;
  const std::uint64_t table = low ? raw(ttbr0) & ~low_bits(14 - ttbcr_n_) : ttbr1_ & ~low_bits(14);
  return Phys{table + 4 * field(raw(address), 31, 20)};
}

Walk Mmu::walk_from(Phys ttbr0, Virt address, const Ram& ram, const Path& given) const {
  Walk walk;
  auto read = [&](Phys at) { return walk.read<std::uint32_t>(at, ram, given); };
  auto map = [&](std::uint32_t descriptor, const Layout& has, unsigned domain) {
    walk.translation = {.page = Virt{raw(address) & ~low_bits(has.size_shift)},
                        .frame = Phys{descriptor & ~low_bits(has.size_shift)},
                        .size_shift = static_cast<std::uint8_t>(has.size_shift),
                        .tag = static_cast<Tag>(domain),
                        .global = !field(descriptor, has.not_global, has.not_global),
                        .asid = asid_,
                        .user_rights = user_rights(descriptor, has)};
    walk.kernel_rights = rights(descriptor, has, !field(descriptor, has.ap2, has.ap2));
  };

  const std::uint32_t first = read(first_level_descriptor(ttbr0, address));
  const unsigned domain = field(first, 8, 5);
  if (first & 0b10) {
    const bool supersection = field(first, 18, 18);
    map(first, supersection ? kSupersection : kSection, supersection ? 0 : domain);
  } else if (first & 0b01) {
    const std::uint32_t second =
        read(Phys{(first & ~low_bits(10)) + 4 * field(raw(address), 19, 12)});
    if (second & 0b11) map(second, second & 0b10 ? kSmallPage : kLargePage, domain);
  }
  return walk;
}

}  // namespace pinfold::arm
