// SPDX-License-Identifier: MIT
#include "hw/placement.h"

#include <set>

#include "board.h"

namespace pinfold::test {
namespace {

// The guest's addresses are its offsets in RAM here.
struct Code {
  const Block& add(std::uint32_t at, Branch branch) {
    const std::vector<Step> steps{{}, {{.branch = branch}}};
    const Block& previous = blocks.back();
    placement.add(blocks.emplace_back(Virt{at}, steps, test_profile()), at, previous);
    return blocks.back();
  }

  Placement placement{16};
  std::deque<Block> blocks{Block(Virt{})};
};

TEST(Placement, FindsFunctionsByHowTheyAreReached) {
  Code code;
  EXPECT_EQ(code.add(0x1000, Branch::Jump).entry, 0x1000u);
  EXPECT_EQ(code.add(0x1040, Branch::Call).entry, 0x1000u);
  EXPECT_EQ(code.add(0x1100, Branch::Return).entry, 0x1100u);
  // Back in the first, which ends by jumping over the second into a third.
  EXPECT_EQ(code.add(0x1048, Branch::Jump).entry, 0x1000u);
  EXPECT_EQ(code.add(0x1ff8, Branch::None).entry, 0x1ff8u);
  EXPECT_EQ(code.add(0x2000, Branch::Call).entry, 0x2000u);
  // A block that is translated again stays where it was.
  EXPECT_EQ(code.add(0x1040, Branch::Call).entry, 0x1000u);
}

TEST(Placement, KeepsTogetherWhatAFunctionHasInASecondPage) {
  Code code;
  code.add(0x1f00, Branch::Jump);
  EXPECT_EQ(code.add(0x2010, Branch::Jump).entry, 0x2010u);
  EXPECT_EQ(code.add(0x1f40, Branch::IndirectJump).entry, 0x1f00u);
  EXPECT_EQ(code.add(0x2080, Branch::Jump).entry, 0x2010u);
}

TEST(Placement, MovesEachFunctionAsAWholeAndKeepsItsAlignment) {
  Code code;
  code.add(0x1000, Branch::Jump);
  code.add(0x1040, Branch::Call);
  EXPECT_EQ(code.add(0x1100, Branch::Return).displacement, 0u);

  std::set<unsigned> distances;
  for (unsigned seed = 2; seed < 200; ++seed) {
    code.placement.reseed(seed);
    for (Block& block : code.blocks) code.placement.place(block);
    EXPECT_EQ(code.blocks[1].displacement, code.blocks[2].displacement);
    distances.insert((code.blocks[3].displacement - code.blocks[1].displacement) % 256);
  }
  EXPECT_EQ(distances.size(), 256u / 16);
}

TEST(Reseeding, EmptiesTheCachesAndKeepsThemCoherent) {
  Board board(2);
  board.map_page(0x1000, Board::kData, {});
  const auto misses = [&](unsigned core, Access kind) {
    Core& its = board.core(core);
    return cost_by_cause(its, [&] { its.access(Virt{0x1000}, 4, kind); });
  };
  misses(0, Access::Store);
  board.machine.reseed(2, true);
  EXPECT_EQ(misses(0, Access::Store).memory_cycles, 10000u);
  EXPECT_EQ(misses(0, Access::Load).l1d_misses, 0u);
  EXPECT_EQ(misses(1, Access::Load).coherence_misses, 1u);
}

}  // namespace
}  // namespace pinfold::test
