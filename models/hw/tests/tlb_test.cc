// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

#include "board.h"

namespace pinfold::test {
namespace {

Translation page(std::uint64_t number, Asid asid = 1, bool global = false) {
  return {Virt{number << 12}, Phys{0}, 12, 0, global, asid};
}

TEST(Tlb, ReplacesInTurnWhateverHits) {
  Tlb tlb({.entries = 8, .ways = 2});
  tlb.insert(page(0));
  tlb.insert(page(4));
  tlb.insert(page(1));
  EXPECT_TRUE(tlb.find(Virt{0}, 1));
  tlb.insert(page(8));

  EXPECT_FALSE(tlb.find(Virt{0x0000}, 1));
  EXPECT_TRUE(tlb.find(Virt{0x1000}, 1));
  EXPECT_TRUE(tlb.find(Virt{0x4fff}, 1));
  EXPECT_TRUE(tlb.find(Virt{0x8000}, 1));
}

TEST(Tlb, OnlyGlobalEntriesServeOtherAsids) {
  Tlb tlb({.entries = 8, .ways = 2});
  tlb.insert(page(1));
  tlb.insert(page(2, 1, true));
  EXPECT_FALSE(tlb.find(Virt{0x1000}, 2));
  EXPECT_TRUE(tlb.find(Virt{0x2000}, 2));
}

TEST(Tlb, AnyAddressInASectionInvalidatesIt) {
  Tlb tlb({.entries = 8, .ways = 2});
  tlb.insert({Virt{0x30'0000}, Phys{0}, 20, 0, false, 1});
  EXPECT_TRUE(tlb.find(Virt{0x3f'ffff}, 1));
  tlb.invalidate({.scope = Invalidation::Scope::Page, .address = Virt{0x35'5000}, .asid = 1});
  EXPECT_FALSE(tlb.find(Virt{0x30'0000}, 1));
}

TEST(Tlb, KeepsTheDomainUntilItIsInvalidated) {
  Board board;
  arm::Mmu mmu;
  Tlb tlb({.entries = 8, .ways = 2});
  mmu.write(arm::TTBR0, Board::table_of(1));
  board.map_page(0x1000, Board::kData, {.domain = 4});
  tlb.insert(*mmu.walk(Virt{0x1000}, board.ram()).translation);
  board.map_page(0x1000, Board::kData, {.domain = 15});

  EXPECT_EQ(tlb.find(Virt{0x1000}, 0)->tag, 4);
  EXPECT_EQ(mmu.walk(Virt{0x1000}, board.ram()).translation->tag, 15);
}

TEST(Tlb, RefusesAnImpossibleGeometry) {
  EXPECT_THROW(Tlb({.entries = 12, .ways = 2}), std::invalid_argument);
  EXPECT_THROW(Tlb({.entries = 8, .ways = 0}), std::invalid_argument);
}

// Two cores have each read two private pages and a global one under ASID 1, and the first of
// those under ASID 2. Core 0 then invalidates.
struct Case {
  arm::Register operation;
  std::uint32_t operand;
  unsigned cycles, own_refills, other_refills;
};

class Invalidating : public testing::TestWithParam<Case> {};

TEST_P(Invalidating, IsFollowedByRefills) {
  Board board(2);
  board.map_page(0x1000, Board::kData, {});
  board.map_page(0x2000, Board::kData, {});
  board.map_page(0x3000, Board::kData, {.global = true});
  board.map_page(0x1000, Board::kData, {.asid = 2});
  auto walks = [&](Core& core) {
    return cost_of(core,
                   [&] {
                     Board::switch_to(core, 1);
                     for (const Virt at : {Virt{0x1000}, Virt{0x2000}, Virt{0x3000}})
                       core.access(at, 4, Access::Load);
                     Board::switch_to(core, 2);
                     core.access(Virt{0x1000}, 4, Access::Load);
                   })
        .tlb_misses;
  };
  ASSERT_EQ(walks(board.core(0)), 4u);
  ASSERT_EQ(walks(board.core(1)), 4u);

  const Case& given = GetParam();
  EXPECT_EQ(
      cost_of(board.core(0), [&] { board.core(0).write_register(given.operation, given.operand); }),
      (Counters{.busy_cycles = given.cycles, .tlb_invalidations = 1}));
  EXPECT_EQ(walks(board.core(0)), given.own_refills);
  EXPECT_EQ(walks(board.core(1)), given.other_refills);
}

INSTANTIATE_TEST_SUITE_P(Tlb, Invalidating,
                         testing::ValuesIn(std::vector<Case>{
                             {arm::TLBIALL, 0, 21, 4, 0},
                             {arm::TLBIALLIS, 0, 37, 4, 4},
                             {arm::TLBIASID, 1, 21, 2, 0},
                             {arm::TLBIASIDIS, 1, 37, 2, 2},
                             {arm::TLBIASIDIS, 3, 37, 0, 0},
                             {arm::TLBIMVA, 0x1001, 21, 1, 0},
                             {arm::TLBIMVAIS, 0x1001, 37, 1, 1},
                             {arm::TLBIMVAIS, 0x2002, 37, 0, 0},
                             {arm::TLBIMVAIS, 0x3009, 37, 1, 1},
                             {arm::TLBIMVAA, 0x1000, 21, 2, 0},
                             {arm::TLBIMVAAIS, 0x1000, 37, 2, 2},
                         }));

TEST(MicroTlb, AnyMaintenanceEmptiesItIfTheProfileSaysSo) {
  for (const unsigned flushes : {0, 1}) {
    Profile profile = test_profile();
    profile.maintenance_flushes_micro_tlbs = flushes;
    Board board(2, profile);
    Core& other = board.core(1);
    board.map_page(0x1000, Board::kData, {});
    other.access(Virt{0x1000}, 4, Access::Load);

    board.core(0).write_register(arm::TLBIMVAIS, 0x9001);
    EXPECT_EQ(cost_of(other, [&] { other.access(Virt{0x1000}, 4, Access::Load); }),
              (Counters{.busy_cycles = 2 * flushes, .micro_tlb_misses = flushes}));
  }
}

}  // namespace
}  // namespace pinfold::test
