// SPDX-License-Identifier: MIT
#pragma once

#include "hw/mmu.h"

namespace pinfold::x86 {

// The names are those of Intel's Software Developer's Manual, volume 3A.
enum Register : std::uint32_t {
  CR0 = 0,
  CR3 = 3,
  CR4 = 4,
  PKRU = 16,
  INVLPG = 17,
  // By type. The value is the page's address, plus the PCID.
  INVPCID_ADDRESS = 20,
  INVPCID_SINGLE,
  INVPCID_ALL,
  INVPCID_NON_GLOBAL,
  CLFLUSH = 32,
  // The local APIC's interrupt command register.
  ICR,
  PRED_CMD,
};

constexpr std::uint64_t kCr0Paging = 1u << 31;
constexpr std::uint64_t kCr3KeepEntries = std::uint64_t{1} << 63;
constexpr std::uint64_t kCr4GlobalPages = 1 << 7, kCr4Pcid = 1 << 17, kCr4Keys = 1 << 22;

// Four-level paging, with PCIDs and protection keys for user pages.
class Mmu final : public pinfold::Mmu {
 public:
  Mmu();

  Effect write(std::uint32_t reg, std::uint64_t value) override;
  Walk walk_from(Phys root, Virt address, const Ram& ram, const Path& given) const override;
  bool opens(Tag key, Access access = Access::Load) const override;
  // Volume 3A, 4.10.4.1.
  bool faults_invalidate() const override { return true; }

 private:
  Effect write_cr3(std::uint64_t value);
  Effect write_cr4(std::uint64_t value);

  std::uint64_t cr4_ = 0;
  std::uint32_t pkru_ = 0;
};

}  // namespace pinfold::x86
