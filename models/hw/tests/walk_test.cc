// SPDX-License-Identifier: MIT
// Descriptors worked out by hand from the ARMv7-A Architecture Reference Manual, B3.5.
#include <gtest/gtest.h>

#include "board.h"

namespace pinfold::test {
namespace {

struct ShortDescriptors : testing::Test {
  ShortDescriptors() {
    mmu.write(arm::TTBR0, 0x4000'4000 | 0x6a);  // the low bits are cache attributes
    mmu.write(arm::CONTEXTIDR, 0x1234'5607);
  }
  Walk walk(std::uint32_t address) { return mmu.walk(Virt{address}, board.ram()); }

  Board board;
  arm::Mmu mmu;
};

TEST_F(ShortDescriptors, SmallPage) {
  board.poke(0x4000'448c, 0x4002'0ca1);  // entry 0x123: table at 0x40020c00, domain 5
  board.poke(0x4002'0d14, 0x4765'483e);  // entry 0x45: nG
  const Walk found = walk(0x1234'5678);

  EXPECT_EQ(found.steps, 2u);
  EXPECT_EQ(found.descriptors[0], Phys{0x4000'448c});
  EXPECT_EQ(found.descriptors[1], Phys{0x4002'0d14});
  EXPECT_EQ(found.translation,
            (Translation{Virt{0x1234'5000}, Phys{0x4765'4000}, 12, 5, false, 7, kAll}));
  EXPECT_EQ((*found.translation)(Virt{0x1234'5678}), Phys{0x4765'4678});
}

TEST_F(ShortDescriptors, LargePage) {
  board.poke(0x4000'448c, 0x4002'0de1);  // domain 15
  board.poke(0x4002'0d14, 0x4765'8031);  // XN, global
  EXPECT_EQ(walk(0x1234'5678).translation,
            (Translation{Virt{0x1234'0000}, Phys{0x4765'0000}, 16, 15, true, 7, kReadWrite}));
}

TEST_F(ShortDescriptors, Section) {
  board.poke(0x4000'7000, 0x4012'0c62);  // entry 0xc00: nG, domain 3
  const Walk found = walk(0xc00a'bcde);

  EXPECT_EQ(found.steps, 1u);
  EXPECT_EQ(found.translation,
            (Translation{Virt{0xc000'0000}, Phys{0x4010'0000}, 20, 3, false, 7, kAll}));
}

TEST_F(ShortDescriptors, SupersectionsAreInDomainZero) {
  board.poke(0x4000'7004, 0x4104'0c02);
  EXPECT_EQ(walk(0xc01a'bcde).translation,
            (Translation{Virt{0xc000'0000}, Phys{0x4100'0000}, 24, 0, true, 7, kAll}));
}

TEST_F(ShortDescriptors, AccessPermissions) {
  constexpr Rights kByAp[] = {0, 0, kRead, kReadWrite, 0, 0, kRead, kRead};
  board.poke(0x4000'448c, 0x4002'0ca1);
  for (unsigned ap = 0; ap < 8; ++ap) {
    board.poke(0x4002'0d14, 0x4765'4003 | ap >> 2 << 9 | (ap & 3) << 4);  // XN
    EXPECT_EQ(walk(0x1234'5678).translation->user_rights, kByAp[ap]) << ap;
  }
}

TEST_F(ShortDescriptors, FaultAtEitherLevel) {
  EXPECT_EQ(walk(0x1234'5678).steps, 1u);
  EXPECT_FALSE(walk(0x1234'5678).translation);
  board.poke(0x4000'448c, 0x4002'0ca1);
  EXPECT_EQ(walk(0x1234'5678).steps, 2u);
  EXPECT_FALSE(walk(0x1234'5678).translation);
}

TEST_F(ShortDescriptors, TtbcrSplitsTheAddressSpace) {
  mmu.write(arm::TTBCR, 2);
  mmu.write(arm::TTBR0, 0x4000'5000);
  mmu.write(arm::TTBR1, 0x4000'8000);
  EXPECT_EQ(walk(0x3ff0'0000).descriptors[0], Phys{0x4000'5ffc});
  EXPECT_EQ(walk(0x4000'0000).descriptors[0], Phys{0x4000'9000});
}

TEST_F(ShortDescriptors, DacrOpensClientsAndManagers) {
  EXPECT_TRUE(mmu.write(arm::DACR, 0b01'00'11'10 << 8).rights_written);
  EXPECT_FALSE(mmu.opens(4));
  EXPECT_TRUE(mmu.opens(5));
  EXPECT_FALSE(mmu.opens(6));
  EXPECT_TRUE(mmu.opens(7));
}

TEST_F(ShortDescriptors, OtherRegistersMeanNothing) {
  const Effect effect = mmu.write(1 << 12 | arm::TLBIALL, 0);  // opc1 = 1
  EXPECT_FALSE(effect.rights_written || effect.context_written || effect.invalidation);
}

}  // namespace
}  // namespace pinfold::test
