// SPDX-License-Identifier: MIT
#include "hw/arm/mmu.h"

namespace pinfold::arm {
namespace {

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

}  // namespace

Effect Mmu::write(std::uint32_t reg, std::uint64_t value) {
  switch (reg) {
    case DACR: dacr_ = value; return {.rights_written = true};
    case SCTLR: enabled_ = value & 1; break;
    case TTBR0: ttbr0_ = value; break;
    case TTBR1: ttbr1_ = value; break;
    case TTBCR: ttbcr_n_ = field(value, 2, 0); break;
    case CONTEXTIDR: asid_ = field(value, 7, 0); break;
    default:
      if (reg >> 8 == 8) return {.invalidation = decode_invalidation(reg, value)};
      return {};
  }
  return {.context_written = true};
}

// TTBR0 maps the lowest 4 GiB >> TTBCR.N, with a table that is smaller to match.
Phys Mmu::first_level_descriptor(Virt address) const {
  const bool low = raw(address) >> (32 - ttbcr_n_) == 0;
  const std::uint64_t table = low ? ttbr0_ & ~low_bits(14 - ttbcr_n_) : ttbr1_ & ~low_bits(14);
  return Phys{table + 4 * field(raw(address), 31, 20)};
}

Walk Mmu::walk(Virt address, const Ram& ram) const {
  Walk walk;
  auto read = [&](Phys at) {
    walk.descriptors[walk.steps++] = at;
    return ram.read<std::uint32_t>(at);
  };
  auto map = [&](std::uint32_t descriptor, unsigned size_shift, unsigned domain, unsigned ng_bit) {
    walk.translation = {.page = Virt{raw(address) & ~low_bits(size_shift)},
                        .frame = Phys{descriptor & ~low_bits(size_shift)},
                        .size_shift = static_cast<std::uint8_t>(size_shift),
                        .tag = static_cast<Tag>(domain),
                        .global = !field(descriptor, ng_bit, ng_bit),
                        .asid = asid_};
  };

  const std::uint32_t first = read(first_level_descriptor(address));
  const unsigned domain = field(first, 8, 5);
  if (first & 0b10) {
    const bool supersection = field(first, 18, 18);
    map(first, supersection ? 24 : 20, supersection ? 0 : domain, 17);
  } else if (first & 0b01) {
    const std::uint32_t second =
        read(Phys{(first & ~low_bits(10)) + 4 * field(raw(address), 19, 12)});
    if (second & 0b11) map(second, second & 0b10 ? 12 : 16, domain, 11);
  }
  return walk;
}

}  // namespace pinfold::arm
