// SPDX-License-Identifier: MIT
// Long descriptors, invalidations and overlays, with the values that Linux 6.12 uses.
#include <gtest/gtest.h>

#include "board.h"
#include "hw/arm64/mmu.h"
#include "hw/checker/shadow.h"

namespace pinfold::test {
namespace {

using namespace arm64;
using Scope = Invalidation::Scope;

constexpr std::uint64_t kLinuxTcr = 0x0000'0012'b550'3510, kAsid = 0x1234;
// Its indexes are 1, 2, 3 and 4.
constexpr std::uint64_t kUser = 0x0000'0080'8060'4567, kKernel = kUser | 0xffff'0000'0000'0000;
constexpr std::uint32_t kLevels[] = {0x4000'1008, 0x4000'2010, 0x4000'3018, 0x4000'4020};

struct LongDescriptors : testing::Test {
  LongDescriptors() {
    mmu.write(TCR_EL1, kLinuxTcr);
    mmu.write(TTBR0_EL1, 0x4000'1000);
    mmu.write(TTBR1_EL1, kAsid << 48 | 0x4000'9000);
    mmu.write(SCTLR_EL1, 1);
    for (int level = 0; level < 3; ++level) poke(kLevels[level], (kLevels[level + 1] & ~0xfff) | 3);
  }
  void poke(std::uint32_t at, std::uint64_t descriptor) {
    board.poke(at, descriptor);
    board.poke(at + 4, descriptor >> 32);
  }
  Walk walk(std::uint64_t address) { return mmu.walk(Virt{address}, board.ram()); }

  Board board;
  arm64::Mmu mmu;
};

TEST_F(LongDescriptors, APageHasItsKeyAndTheAsidOfTtbr1) {
  poke(kLevels[3], 0x5068'0000'4765'4f43);  // key 5, UXN, PXN, nG, and writable from EL0
  const Walk found = walk(kUser);

  EXPECT_EQ(found.steps, 4u);
  EXPECT_EQ(found.descriptors[3], Phys{kLevels[3]});
  EXPECT_EQ(found.translation, (Translation{Virt{kUser & ~0xfffUL}, Phys{0x4765'4000}, 12, 5, false,
                                            kAsid, kReadWrite}));
}

TEST_F(LongDescriptors, AccessPermissions) {
  constexpr Rights kByAp[] = {0, kReadWrite, 0, kRead};
  for (unsigned ap = 0; ap < 4; ++ap) {
    poke(kLevels[3], 0x0060'0000'4765'4403 | ap << 6);
    EXPECT_EQ(walk(kUser).translation->user_rights, kByAp[ap]) << ap;
    EXPECT_EQ(walk(kUser).kernel_rights, ap < 2 ? kReadWrite : kRead) << ap;
  }
}

TEST_F(LongDescriptors, TheKernelsHalfHasItsOwnRootAndBlocks) {
  poke(0x4000'9008, 0x4000'2003);
  poke(kLevels[2], 0x0040'0000'4020'0701);
  const Walk found = walk(kKernel);

  EXPECT_EQ(found.descriptors[0], Phys{0x4000'9008});
  EXPECT_EQ(found.translation,
            (Translation{Virt{kKernel & ~0x1f'ffffUL}, Phys{0x4020'0000}, 21, 0, true, kAsid, 0}));
}

TEST_F(LongDescriptors, TheContiguousBitStandsForSixteenPages) {
  poke(kLevels[3], 0x0010'0000'4765'4403);
  const Walk found = walk(kUser);
  const Translation run = found.translation->widened(found.run_shift);

  EXPECT_EQ(run(Virt{kUser + 0xb000}), Phys{0x4765'f567});
  EXPECT_TRUE(run.covers(Virt{kUser + 0xb000}));
  EXPECT_FALSE(run.covers(Virt{kUser + 0xc000}));
}

TEST_F(LongDescriptors, Faults) {
  EXPECT_FALSE(walk(kUser).translation);
  poke(kLevels[3], 0x4765'4441);  // a block, at the last level
  EXPECT_FALSE(walk(kUser).translation);
  poke(kLevels[3], 0x4765'4443);
  EXPECT_TRUE(walk(kUser).translation);
  EXPECT_FALSE(walk(kUser | 1UL << 50).translation);
}

TEST_F(LongDescriptors, AnOverlayGovernsEachKindOfAccess) {
  EXPECT_TRUE(mmu.write(POR_EL0, 0xf542'1007).rights_written);
  EXPECT_TRUE(mmu.opens(1)) << "overlays are still off";
  mmu.write(TCR2_EL1, 4);

  constexpr Rights kFetch = right_to(Access::Fetch), kStore = right_to(Access::Store);
  constexpr Rights kByKey[] = {kAll, 0, 0, kRead, kFetch, kStore, kReadWrite, 0};
  for (Tag key = 0; key < 8; ++key) {
    for (const Access access : {Access::Fetch, Access::Load, Access::Store}) {
      EXPECT_EQ(mmu.opens(key, access), (kByKey[key] & right_to(access)) != 0) << +key;
    }
  }
}

TEST_F(LongDescriptors, Invalidations) {
  constexpr struct {
    arm64::Register name;
    Scope scope;
    bool broadcast, last_level;
  } kKinds[] = {{TLBI_VMALLE1IS, Scope::Everything, true, false},
                {TLBI_VAE1IS, Scope::Page, true, false},
                {TLBI_ASIDE1IS, Scope::Asid, true, false},
                {TLBI_VAAE1IS, Scope::PageAnyAsid, true, false},
                {TLBI_VALE1IS, Scope::Page, true, true},
                {TLBI_VAALE1IS, Scope::PageAnyAsid, true, true},
                {TLBI_VMALLE1, Scope::Everything, false, false},
                {TLBI_VALE1, Scope::Page, false, true}};
  for (const auto& [name, scope, broadcast, last_level] : kKinds) {
    const auto what = *mmu.write(name, kAsid << 48 | (kKernel >> 12 & low_bits(44))).invalidation;
    EXPECT_EQ(std::tie(what.scope, what.broadcast, what.last_level),
              std::tie(scope, broadcast, last_level));
    EXPECT_EQ(what.address, Virt{kKernel & ~0xfffUL});
    EXPECT_EQ(what.asid, kAsid);
  }
}

TEST_F(LongDescriptors, AnInvalidationOfTheLastLevelSparesTheWalkCache) {
  Shadow shadow(1, mmu.format());
  const Translation table{Virt{kUser & ~0x1f'ffffUL}, Phys{0x4000'4000}, 21, 0, false, kAsid};
  shadow.insert({.cached = table, .root = mmu.root(), .core = 0, .in_walk_cache = true});
  const auto left_after = [&](arm64::Register name) {
    shadow.invalidate(1, *mmu.write(name, kAsid << 48 | kUser >> 12).invalidation, shadow.now());
    return shadow.size();
  };

  EXPECT_EQ(left_after(TLBI_VALE1IS), 1u);
  EXPECT_EQ(left_after(TLBI_VAE1IS), 0u);
}

TEST_F(LongDescriptors, AnInvalidationOfARangeIsRefused) {
  EXPECT_THROW(mmu.write(TLBI_VAE1IS - 0x10, 0), std::domain_error);  // RVAE1IS has CRm 2
}

TEST_F(LongDescriptors, OtherShapesOfTablesAreRefused) {
  EXPECT_THROW(mmu.write(TCR_EL1, kLinuxTcr + 9), std::domain_error);  // 39 bits
}

}  // namespace
}  // namespace pinfold::test
