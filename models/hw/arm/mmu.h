// SPDX-License-Identifier: MIT
#pragma once

#include "hw/mmu.h"

namespace pinfold::arm {

constexpr std::uint32_t cp15(unsigned crn, unsigned crm, unsigned opc2) {
  return crn << 8 | crm << 4 | opc2;
}

// All have opc1 = 0. The names are those of the ARMv7-A Architecture Reference Manual.
enum Register : std::uint32_t {
  SCTLR = cp15(1, 0, 0),
  TTBR0 = cp15(2, 0, 0),
  TTBR1 = cp15(2, 0, 1),
  TTBCR = cp15(2, 0, 2),
  DACR = cp15(3, 0, 0),
  TLBIALLIS = cp15(8, 3, 0),
  TLBIMVAIS = cp15(8, 3, 1),
  TLBIASIDIS = cp15(8, 3, 2),
  TLBIMVAAIS = cp15(8, 3, 3),
  TLBIALL = cp15(8, 7, 0),
  TLBIMVA = cp15(8, 7, 1),
  TLBIASID = cp15(8, 7, 2),
  TLBIMVAA = cp15(8, 7, 3),
  CONTEXTIDR = cp15(13, 0, 1),
};

// VMSAv7 with short descriptors, at PL0 and PL1.
class Mmu final : public pinfold::Mmu {
 public:
  Mmu() : pinfold::Mmu({.descriptor_bytes = 4, .level_shifts = {20, 12}, .asid_bits = 8}) {}

  Effect write(std::uint32_t reg, std::uint64_t value) override;
  Walk walk_from(Phys ttbr0, Virt address, const Ram& ram, const Path& given) const override;
  // Client (0b01) and manager (0b11) have the low bit.
  bool opens(Tag domain, Access = Access::Load) const override { return dacr_ >> 2 * domain & 1; }
  bool faults_invalidate() const override { return false; }

 private:
  Phys first_level_descriptor(Phys ttbr0, Virt address) const;

  std::uint32_t ttbr1_ = 0, dacr_ = 0;
  unsigned ttbcr_n_ = 0;
};

}  // namespace pinfold::arm
