// SPDX-License-Identifier: MIT
#include "reference.h"

#include <gtest/gtest.h>

#include <random>

namespace pinfold::test {
namespace {

// Pages 64 apart collide in the micro TLBs' tables of answers.
constexpr std::uint32_t kPages[] = {0x1000,  0x2000, 0x3000,  0x41000,
                                    0x42000, 0x5000, 0x81000, 0x10'1000};
constexpr std::uint32_t kGlobalPage = 0xffff'0000, kSection = 0xc000'0000, kDevice = 0xf000'0000;
constexpr arm::Register kInvalidations[] = {arm::TLBIALL,    arm::TLBIMVA,   arm::TLBIASID,
                                            arm::TLBIMVAA,   arm::TLBIALLIS, arm::TLBIMVAIS,
                                            arm::TLBIASIDIS, arm::TLBIMVAAIS};

class RandomTrace : public testing::TestWithParam<unsigned> {
 protected:
  static Profile profile() {
    Profile chosen = test_profile();
    chosen.maintenance_flushes_micro_tlbs = GetParam() % 2;
    if (GetParam() % 3 == 0) chosen.micro_dtlb = {.entries = 8, .ways = 2};
    if (GetParam() % 4 == 0) chosen.l1i = {.bytes = 1024, .ways = 1, .line_bytes = 64};
    if (GetParam() % 5 < 3) {
      chosen.history_bits = 3;
      chosen.target_entries = 4;
      chosen.cycles.taken_branch = 2;
    }
    chosen.l1d.lru = GetParam() / 3 % 2;
    chosen.l2.lru = GetParam() / 4 % 2;
    chosen.l2_inclusive = GetParam() % 7 < 3;
    if (GetParam() % 7 == 0) chosen.l2.bytes = 2048;
    chosen.window = GetParam() / 5 % 2 * 32;
    return chosen;
  }

  unsigned below(unsigned bound) { return random() % bound; }
  Asid any_asid() { return 1 + below(3); }
  std::uint32_t any_frame() { return Board::kData + (below(6) << 12); }

  // Mostly near the last one, so that hits are as common as misses.
  std::uint32_t any_address() {
    if (const unsigned jump = below(40); jump < 8)
      page = kPages[jump];
    else if (jump == 8)
      page = kGlobalPage;
    else if (jump == 9)
      page = kSection + (below(3) << 18);
    else if (jump == 10)
      page = kDevice;
    return page + (below(20) ? below(300) : 4096 - below(16));
  }

  void write_register(unsigned core, std::uint32_t reg, std::uint32_t value) {
    board.core(core).write_register(reg, value);
    naive.write_register(naive.cpus[core], reg, value);
  }

  void SetUp() override {
    for (Asid asid = 1; asid <= 3; ++asid) {
      for (const auto each : kPages) board.map_page(each, any_frame(), {asid});
      board.map_page(kGlobalPage, Board::kData, {asid, 3, true});
      board.map_section(kSection, Board::kData, {asid, 0, true});
      board.map_section(kDevice, 0x0900'0000, {asid, 2, true});
    }
    for (auto& cpu : naive.cpus) {
      naive.write_register(cpu, arm::CONTEXTIDR, 1);
      naive.write_register(cpu, arm::TTBR0, Board::table_of(1));
      naive.write_register(cpu, arm::SCTLR, 1);
    }
    for (int i = 0; i < 24; ++i) {
      const Virt start = i % 2 ? blocks.back().end : Virt{any_address() & ~3};
      std::vector<Step> steps(below(20));
      for (unsigned left = below(4); left; --left) {
        steps.push_back(below(3) ? load(1, 0) : store(1, 0));
        steps.back().accesses[0].bytes = 1 << below(4);
      }
      steps.push_back(branch(below(4) ? Branch::Jump : Branch::IndirectJump, below(4) > 0));
      blocks.emplace_back(start, steps, profile());
    }
  }

  static Counters events(Counters all) {
    all.busy_cycles = all.instruction_cycles = all.rights_cycles = all.invalidation_cycles = 0;
    all.refill_cycles = all.cache_cycles = all.branch_cycles = all.l2_cycles = 0;
    all.l3_cycles = all.coherence_cycles = all.memory_cycles = 0;
    return all;
  }

  void step(unsigned core) {
    auto& cpu = naive.cpus[core];
    const unsigned draw = below(200);
    const std::uint32_t address = any_address();

    if (draw < 192) {
      block_index = (block_index + (below(10) ? below(2) : below(24))) % blocks.size();
      const Block& block = blocks[block_index];
      board.core(core).execute(block);
      naive.execute(cpu, block);
      ASSERT_EQ(events(board.core(core).counters()), cpu.counters);

      for (const Operation& access : block.operations) {
        if (!access.accesses_memory() || below(10) == 0) continue;  // or its condition failed
        const auto at = any_address() & (below(8) ? ~access.last_byte : ~0u);
        board.addresses[access.index] = at;
        naive.access(cpu, at, access.last_byte + 1,
                     access.kind == Operation::Kind::Load ? Access::Load : Access::Store);
      }
      return;
    }

    board.core(core).complete_block();
    if (draw < 197) {
      write_register(core, kInvalidations[below(8)], (address & ~0xfff) | any_asid());
    } else if (draw == 197) {
      const Asid asid = any_asid();
      write_register(core, arm::CONTEXTIDR, asid);
      write_register(core, arm::TTBR0, Board::table_of(asid));
    } else if (draw == 198) {
      write_register(core, arm::DACR, random());
    } else {
      // With no invalidation, so that both must keep the same stale entries.
      board.map_page(kPages[below(8)], below(5) ? any_frame() : 0, {any_asid()});
    }
  }

  const unsigned cores = std::array{1, 2, 4, 16}[GetParam() / 2 % 4];
  std::mt19937 random{GetParam()};
  Board board{cores, profile(), GetParam()};
  NaiveMachine naive{profile(), cores, board.ram(), GetParam()};
  std::vector<Block> blocks;
  std::uint32_t page = kPages[0];
  unsigned block_index = 0;
};

TEST_P(RandomTrace, AgreesWithTheNaiveModelAtEveryBlock) {
  unsigned core = 0;
  for (int event = 0; event < 30'000; ++event) {
    if (below(30) == 0) {
      board.core(core).complete_block();
      core = below(cores);
    }
    ASSERT_NO_FATAL_FAILURE(step(core)) << "event " << event;
  }

  const Counters seen = board.core(0).counters();
  EXPECT_GT(seen.micro_tlb_misses, seen.tlb_misses);
  EXPECT_GT(seen.tlb_misses, 0u);
  EXPECT_GT(seen.l1d_misses, 0u);
  EXPECT_GT(seen.l2_misses, 0u);
  EXPECT_GT(seen.mispredictions, 0u);
  EXPECT_EQ(seen.coherence_misses > 0, cores > 1);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomTrace, testing::Range(0u, 24u));

}  // namespace
}  // namespace pinfold::test
