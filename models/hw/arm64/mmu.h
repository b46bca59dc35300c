// SPDX-License-Identifier: MIT
#pragma once

#include "hw/mmu.h"

namespace pinfold::arm64 {

constexpr std::uint32_t sysreg(unsigned op0, unsigned op1, unsigned crn, unsigned crm,
                               unsigned op2) {
  return op0 << 16 | op1 << 12 | crn << 8 | crm << 4 | op2;
}

// The names are those of the Arm Architecture Reference Manual for A-profile.
enum Register : std::uint32_t {
  SCTLR_EL1 = sysreg(3, 0, 1, 0, 0),
  TTBR0_EL1 = sysreg(3, 0, 2, 0, 0),
  TTBR1_EL1 = sysreg(3, 0, 2, 0, 1),
  TCR_EL1 = sysreg(3, 0, 2, 0, 2),
  TCR2_EL1 = sysreg(3, 0, 2, 0, 3),
  POR_EL0 = sysreg(3, 3, 10, 2, 4),
  TLBI_VMALLE1IS = sysreg(1, 0, 8, 3, 0),
  TLBI_VAE1IS = sysreg(1, 0, 8, 3, 1),
  TLBI_ASIDE1IS = sysreg(1, 0, 8, 3, 2),
  TLBI_VAAE1IS = sysreg(1, 0, 8, 3, 3),
  TLBI_VALE1IS = sysreg(1, 0, 8, 3, 5),
  TLBI_VAALE1IS = sysreg(1, 0, 8, 3, 7),
  TLBI_VMALLE1 = sysreg(1, 0, 8, 7, 0),
  TLBI_VALE1 = sysreg(1, 0, 8, 7, 5),
};

// VMSAv8-64 at EL0 and EL1: four levels of 4 KiB pages, with permission overlays for EL0.
class Mmu final : public pinfold::Mmu {
 public:
  Mmu();

  Effect write(std::uint32_t reg, std::uint64_t value) override;
  Walk walk_from(Phys ttbr0, Virt address, const Ram& ram, const Path& given) const override;
  bool opens(Tag key, Access access = Access::Load) const override;
  bool faults_invalidate() const override { return false; }

 private:
  Invalidation decode_invalidation(std::uint32_t reg, std::uint64_t value) const;
  Asid asid_in(std::uint64_t value) const;

  std::uint64_t ttbr0_ = 0, ttbr1_ = 0, tcr_ = 0, por_ = 0;
  bool has_overlays_ = false;
};

}  // namespace pinfold::arm64
