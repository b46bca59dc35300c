// SPDX-License-Identifier: MIT
// A small ARM machine whose page tables a test writes by hand.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <ostream>
#include <vector>

#include "hw/arm/mmu.h"
#include "hw/machine.h"

namespace pinfold::test {

// No two costs are alike, and none is a small sum of others, so a total shows what was charged.
inline Profile test_profile() {
  return {
      .clock_mhz = 1000,
      .predictor_entries = 16,
      .maintenance_flushes_micro_tlbs = 1,
      .micro_itlb = {.entries = 2, .ways = 2},
      .micro_dtlb = {.entries = 3, .ways = 3},
      .main_tlb = {.entries = 8, .ways = 2},
      .l1i = {.bytes = 512, .ways = 2, .line_bytes = 32},
      .l1d = {.bytes = 2048, .ways = 4, .line_bytes = 64},
      .l2 = {.bytes = 8192, .ways = 8, .line_bytes = 64},
      .cycles = {.multiply = 3,
                 .divide = 11,
                 .floating = 5,
                 .floating_divide = 23,
                 .misprediction = 8,
                 .indirect_branch = 4,
                 .memory_barrier = 6,
                 .completion_barrier = 13,
                 .instruction_barrier = 9,
                 .cache_maintenance = 14,
                 .exception = 16,
                 .exception_return = 12,
                 .wake = 200,
                 .rights_write = 17,
                 .context_write = 19,
                 .invalidate_local = 21,
                 .invalidate_broadcast = 37,
                 .main_tlb = 2,
                 .walk_step = 7,
                 .l2 = 100,
                 .coherence = 1000,
                 .memory = 10000,
                 .device = 100000},
  };
}

constexpr Rights kRead = right_to(Access::Load), kReadWrite = kRead | right_to(Access::Store),
                 kAll = kReadWrite | right_to(Access::Fetch);

struct Board {
  static constexpr std::uint32_t kBase = 0x4000'0000;
  static constexpr std::uint32_t kBytes = 32 << 20;
  // Each ASID has a first-level table, and second-level tables follow them.
  static constexpr std::uint32_t table_of(Asid asid) { return kBase + asid * 0x4000; }
  static constexpr std::uint32_t kData = kBase + (1 << 20);

  explicit Board(unsigned cores = 1, const Profile& profile = test_profile(),
                 std::uint64_t seed = 1, Checker::Host* host = nullptr, unsigned compile_after = 40)
      : machine(profile, {cores, ram(), addresses, seed,
                          [] { return std::make_unique<arm::Mmu>(); }, host, compile_after}) {
    for (Core& each : machine.cores()) {
      switch_to(each, 1);
      each.write_register(arm::SCTLR, 1);
    }
  }

  static void switch_to(Core& core, Asid asid) {
    core.write_register(arm::CONTEXTIDR, asid);
    core.write_register(arm::TTBR0, table_of(asid));
  }

  Ram ram() const { return {Phys{kBase}, memory}; }
  Core& core(unsigned index = 0) { return machine.cores()[index]; }

  std::uint32_t peek(std::uint32_t at) const { return ram().read<std::uint32_t>(Phys{at}); }
  void poke(std::uint32_t at, std::uint32_t word) { std::memcpy(&memory[at - kBase], &word, 4); }

  struct Attributes {
    Asid asid = 1;
    Tag domain = 1;
    bool global = false;
  };

  void map_page(std::uint32_t page, std::uint32_t frame, Attributes with) {
    const std::uint32_t first = table_of(with.asid) + (page >> 20) * 4;
    const std::uint32_t table = peek(first) ? peek(first)& ~0x3ff : next_table += 0x400;
    poke(first, table | with.domain << 5 | 0b01);
    poke(table + (page >> 12 & 0xff) * 4, frame ? frame | !with.global << 11 | 0b10 : 0);
  }

  void map_section(std::uint32_t section, std::uint32_t frame, Attributes with) {
    poke(table_of(with.asid) + (section >> 20) * 4,
         frame | !with.global << 17 | with.domain << 5 | 0b10);
  }

  std::vector<std::uint8_t> memory = std::vector<std::uint8_t>(kBytes);
  std::uint32_t next_table = kBase + 0x80000;
  std::array<std::uint64_t, 128> addresses;
  Machine machine;
};

// What `action` added to a core's counters; busy_cycles is the time that it took.
template <typename Action>
Counters cost_by_cause(const Core& core, Action action) {
  const Counters before = core.counters();
  action();
  Counters added = core.counters();
  for (const auto& [name, field] : kCounterFields) added.*field -= before.*field;
  return added;
}

// The same without the causes, which must add up.
template <typename Action>
Counters cost_of(const Core& core, Action action) {
  Counters added = cost_by_cause(core, action);
  Cycles sum = 0;
  for (Cycles* cause : {&added.instruction_cycles, &added.rights_cycles, &added.fault_cycles,
                        &added.invalidation_cycles, &added.refill_cycles, &added.cache_cycles}) {
    sum += std::exchange(*cause, 0);
  }
  EXPECT_EQ(sum, added.busy_cycles);
  added.branch_cycles = added.l2_cycles = added.l3_cycles = 0;
  added.coherence_cycles = added.memory_cycles = 0;
  return added;
}

}  // namespace pinfold::test

namespace pinfold {

inline void PrintTo(const Counters& counters, std::ostream* out) {
  for (const auto& [name, field] : kCounterFields) {
    if (counters.*field) *out << name << '=' << counters.*field << ' ';
  }
}

}  // namespace pinfold
