// SPDX-License-Identifier: MIT
// The costs are those of test_profile(): main TLB 2, walk step 7, L2 100, coherence 1000,
// memory 10000 and device 100000.
#include <gtest/gtest.h>

#include "hw/region.h"
#include "steps.h"

namespace pinfold::test {
namespace {

struct TwoCores : testing::Test {
  TwoCores() {
    board.map_page(0x1000, Board::kData, {});
    board.map_page(0x2000, Board::kData, {});
    board.map_page(0x3000, 0x0900'0000, {});
  }
  // Each access comes after those of both cores before it.
  void take_turn(Core& core) { core.idle_until(std::max(a.clock(), b.clock())); }
  Counters load(Core& core, std::uint32_t at, unsigned bytes = 4) {
    take_turn(core);
    return cost_of(core, [&] { core.access(Virt{at}, bytes, Access::Load); });
  }
  Counters store(Core& core, std::uint32_t at) {
    take_turn(core);
    return cost_of(core, [&] { core.access(Virt{at}, 4, Access::Store); });
  }
  Counters execute(const Block& block) {
    return cost_of(a, [&] { run(block); });
  }
  void run(const Block& block) {
    a.execute(block);
    a.complete_block();
  }
  static Block block_of(std::uint32_t at, std::initializer_list<Instruction> instructions) {
    std::vector<Step> steps;
    for (const auto& each : instructions) steps.push_back({each});
    return Block(Virt{at}, steps, test_profile());
  }

  Board board{2};
  Core &a = board.core(0), &b = board.core(1);
};

TEST_F(TwoCores, AColdLoadReadsTwoDescriptorsAndItsLine) {
  EXPECT_EQ(load(a, 0x1100), (Counters{.busy_cycles = 2 + 2 * 7 + 3 * 10000,
                                       .tlb_misses = 1,
                                       .micro_tlb_misses = 1,
                                       .l1d_misses = 3,
                                       .l2_misses = 3}));
  EXPECT_EQ(load(a, 0x113c), Counters{});
  // The other core finds all three in the shared L2.
  EXPECT_EQ(load(b, 0x1100), (Counters{.busy_cycles = 2 + 2 * 7 + 3 * 100,
                                       .tlb_misses = 1,
                                       .micro_tlb_misses = 1,
                                       .l1d_misses = 3}));
}

TEST_F(TwoCores, AnAliasHitsInAPhysicallyTaggedCache) {
  load(a, 0x1100);
  EXPECT_EQ(load(a, 0x2100),
            (Counters{.busy_cycles = 2 + 2 * 7, .tlb_misses = 1, .micro_tlb_misses = 1}));
}

TEST_F(TwoCores, AnUnalignedLoadCanNeedTwoLines) {
  load(a, 0x1100);
  EXPECT_EQ(load(a, 0x113e, 2), Counters{});
  EXPECT_EQ(load(a, 0x113e, 4), (Counters{.busy_cycles = 10000, .l1d_misses = 1, .l2_misses = 1}));
}

TEST_F(TwoCores, ALineBouncesBetweenWriters) {
  const Counters upgrade{.busy_cycles = 1000, .coherence_misses = 1};
  const Counters transfer{.busy_cycles = 1000, .l1d_misses = 1, .coherence_misses = 1};
  load(a, 0x1100);
  load(b, 0x1100);

  EXPECT_EQ(store(a, 0x1100), upgrade);
  EXPECT_EQ(store(a, 0x1104), Counters{});
  EXPECT_EQ(store(b, 0x1108), transfer);
  EXPECT_EQ(load(a, 0x1100), transfer);
  EXPECT_EQ(load(b, 0x1100), Counters{});
  EXPECT_EQ(store(b, 0x1100), upgrade);
}

TEST_F(TwoCores, AStoreToAnUnsharedLineIsFree) {
  load(a, 0x1100);
  EXPECT_EQ(store(a, 0x1100), Counters{});
}

TEST_F(TwoCores, DevicesAreNeverCached) {
  load(a, 0x3000);
  EXPECT_EQ(load(a, 0x3000), Counters{.busy_cycles = 100000});
}

TEST_F(TwoCores, ADomainFaultLeavesItsEntryButATranslationFaultDoesNot) {
  EXPECT_EQ(cost_of(a, [&] { a.fault(Virt{0x1000}, Access::Load, true); }).domain_faults, 1u);
  EXPECT_EQ(load(a, 0x1000).tlb_misses, 0u);

  a.fault(Virt{0x5000}, Access::Load, false);
  board.map_page(0x5000, Board::kData, {});
  EXPECT_EQ(load(a, 0x5000).tlb_misses, 1u);
  EXPECT_EQ(a.counters().domain_faults, 1u);
}

TEST_F(TwoCores, ARightsWriteLeavesTheTlbsAlone) {
  load(a, 0x1000);
  EXPECT_EQ(cost_of(a, [&] { a.write_register(arm::DACR, 0x55); }),
            (Counters{.busy_cycles = 17, .rights_writes = 1}));
  EXPECT_EQ(load(a, 0x1000), Counters{});
}

TEST_F(TwoCores, ABlockPaysForItsInstructionsAndItsLines) {
  // 0x1018 to 0x102c: two 32-byte lines of the L1I, in one line of the L2.
  const Block block = block_of(
      0x1018, {{}, {Kind::Multiply}, {Kind::CompletionBarrier}, {}, {Kind::ExceptionReturn}});
  const unsigned issue = 1 + (1 + 3) + (1 + 13) + 1 + (1 + 12);

  EXPECT_EQ(execute(block), (Counters{.instructions = 5,
                                      .busy_cycles = issue + 2 + 2 * 7 + 3 * 10000 + 100,
                                      .tlb_misses = 1,
                                      .micro_tlb_misses = 1,
                                      .l1i_misses = 2,
                                      .l1d_misses = 2,
                                      .l2_misses = 3}));
  EXPECT_EQ(execute(block), (Counters{.instructions = 5, .busy_cycles = issue}));
  // That one core has it says nothing of another.
  execute(block);
  EXPECT_EQ(cost_of(b, [&] { b.execute(block); }).l1i_misses, 2u);
}

TEST_F(TwoCores, ALoopIsMispredictedOnceWhenItEndsAndOnceWhenItIsNew) {
  const Block body = block_of(0x1000, {{}, {.branch = Branch::Jump, .conditional = true}});
  const Block after = block_of(0x1008, {{.branch = Branch::Jump}});
  auto loop = [&] {
    for (int i = 0; i < 10; ++i) run(body);
    run(after);
  };

  EXPECT_EQ(cost_of(a, loop).mispredictions, 2u);
  EXPECT_EQ(cost_of(a, loop),
            (Counters{.instructions = 21, .busy_cycles = 21 + 8, .mispredictions = 1}));
}

TEST_F(TwoCores, AFaultingBlockCountsOnlyWhatRetired) {
  const Block block =
      block_of(0x1000, {{}, {Kind::Divide}, {}, {.branch = Branch::Jump, .conditional = true}});
  const Block handler = block_of(0x1014, {{}});
  execute(block);
  a.take_exception();

  EXPECT_EQ(cost_of(a,
                    [&] {
                      a.execute(block);
                      a.rewind(3);
                      a.take_exception();
                      run(handler);
                    }),
            (Counters{.instructions = 2, .busy_cycles = 2 + 16, .exceptions = 1}));
}

TEST_F(TwoCores, AWalksCacheMissesArePartOfTheRefill) {
  const Counters cost = cost_by_cause(a, [&] { a.access(Virt{0x1100}, 4, Access::Load); });
  EXPECT_EQ(cost.refill_cycles, 2 + 2 * 7 + 2 * 10000u);
  EXPECT_EQ(cost.cache_cycles, 10000u);
}

TEST_F(TwoCores, AFaultLastsUntilUserModeAndItsStallsKeepTheirOwnCauses) {
  const Block block = block_of(0x1000, {{}, {}, {}});
  execute(block);
  load(a, 0x1100);
  const auto fault = [&] {
    a.fault(Virt{0x1100}, Access::Load, true);
    a.take_exception();
    run(block);
  };

  const Counters cost = cost_by_cause(a, [&] {
    fault();
    a.write_register(arm::DACR, 0x55);
    a.idle_until(a.clock() + 500);
    fault();
    a.return_to_user();
    run(block);
    // An interrupt is no fault.
    a.take_exception();
    a.return_to_user();
  });
  EXPECT_EQ(cost.fault_cycles, 2 * (16 + 3u));
  EXPECT_EQ(cost.rights_cycles, 17u);
  EXPECT_EQ(cost.instruction_cycles, 3 + 16u);
  // A region may end inside one.
  EXPECT_EQ(cost_by_cause(a, fault).fault_cycles, 16 + 3u);
}

TEST_F(TwoCores, IdleTimePassesButIsNotBusy) {
  const Cycles start = a.clock();
  EXPECT_EQ(cost_of(a, [&] { a.idle_until(start + 500); }), Counters{});
  a.idle_until(start);
  EXPECT_EQ(a.clock(), start + 500);
}

TEST_F(TwoCores, ARegionAddsUpAndCoversOverlapsOnce) {
  Region region;
  EXPECT_FALSE(region.end(board.machine, 0));

  region.begin(board.machine, 100);
  a.count(0);
  region.begin(board.machine, 120);
  EXPECT_TRUE(region.end(board.machine, 130));
  b.count(0);
  region.end(board.machine, 150);
  a.count(0);
  region.begin(board.machine, 200);
  b.count(0);
  region.end(board.machine, 207);

  EXPECT_FALSE(region.open());
  EXPECT_EQ(region.cycles(), 57u);
  EXPECT_EQ(region.per_core(), (std::vector{Counters{.guest = {1}}, Counters{.guest = {2}}}));
}

TEST(Profile, NamesAMissingConstant) {
  try {
    Profile::from({{"core.clock_mhz", 900}});
    FAIL() << "accepted";
  } catch (const std::invalid_argument& error) {
    EXPECT_STREQ(error.what(), "the profile lacks core.predictor_entries");
  }
}

// 2^28 is the most that a profile may give a constant.
TEST(LargestCosts, AreChargedInFull) {
  constexpr Cycles kMost = 1 << 28;
  Profile profile = test_profile();
  profile.cycles.divide = profile.cycles.taken_branch = profile.cycles.memory = kMost;
  profile.cycles.walk_step = profile.cycles.main_tlb = kMost;
  profile.cycles.misprediction = 0;
  Board board(1, profile);
  board.map_page(0x1000, Board::kData, {});
  Core& core = board.core();

  // One lookup in the main TLB, two steps of a walk, and three lines from memory.
  EXPECT_EQ(cost_of(core, [&] { core.access(Virt{0x1000}, 4, Access::Load); }).busy_cycles,
            6 * kMost);

  const auto second_turn = [&](const std::vector<Step>& steps) {
    const Block loop(Virt{0x1000}, steps, profile);
    const auto run = [&] { core.execute(loop), core.complete_block(); };
    run();
    const Counters turn = cost_by_cause(core, run);
    core.forget_block();
    return turn.instruction_cycles;
  };
  EXPECT_EQ(second_turn(std::vector(512, Step{{Kind::Divide}})), 512 * (kMost + 1));
  EXPECT_EQ(second_turn({{{.branch = Branch::Jump}}}), kMost + 1);
  EXPECT_EQ(second_turn({{{.branch = Branch::Jump, .conditional = true}}}), kMost + 1);
}

}  // namespace
}  // namespace pinfold::test
