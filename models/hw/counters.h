// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

namespace pinfold {

inline constexpr unsigned kGuestCounters = 8;

// What one core has done. docs/reference/results.md defines each counter.
struct Counters {
  std::uint64_t instructions = 0;
  std::uint64_t busy_cycles = 0;
  std::uint64_t rights_writes = 0;
  std::uint64_t domain_faults = 0;
  std::uint64_t tlb_invalidations = 0;
  std::uint64_t tlb_misses = 0;
  std::uint64_t micro_tlb_misses = 0;
  std::uint64_t l1i_misses = 0;
  std::uint64_t l1d_misses = 0;
  std::uint64_t l2_misses = 0;
  std::uint64_t coherence_misses = 0;
  std::uint64_t mispredictions = 0;
  std::uint64_t exceptions = 0;
  // A part of instruction_cycles, and parts of cache_cycles by where the line was found.
  std::uint64_t branch_cycles = 0;
  std::uint64_t l2_cycles = 0;
  std::uint64_t l3_cycles = 0;
  std::uint64_t coherence_cycles = 0;
  std::uint64_t memory_cycles = 0;
  // By cause. These add up to busy_cycles.
  std::uint64_t instruction_cycles = 0;
  std::uint64_t rights_cycles = 0;
  std::uint64_t fault_cycles = 0;
  std::uint64_t invalidation_cycles = 0;
  std::uint64_t refill_cycles = 0;
  std::uint64_t cache_cycles = 0;
  // Events that the guest's kernel counts for itself. What they mean is not the models' concern.
  std::array<std::uint64_t, kGuestCounters> guest{};

  bool operator==(const Counters&) const = default;
};

inline constexpr auto kCounterFields =
    std::to_array<std::pair<std::string_view, std::uint64_t Counters::*>>({
        {"instructions", &Counters::instructions},
        {"busy_cycles", &Counters::busy_cycles},
        {"rights_writes", &Counters::rights_writes},
        {"domain_faults", &Counters::domain_faults},
        {"tlb_invalidations", &Counters::tlb_invalidations},
        {"tlb_misses", &Counters::tlb_misses},
        {"micro_tlb_misses", &Counters::micro_tlb_misses},
        {"l1i_misses", &Counters::l1i_misses},
        {"l1d_misses", &Counters::l1d_misses},
        {"l2_misses", &Counters::l2_misses},
        {"coherence_misses", &Counters::coherence_misses},
        {"mispredictions", &Counters::mispredictions},
        {"exceptions", &Counters::exceptions},
        {"branch_cycles", &Counters::branch_cycles},
        {"l2_cycles", &Counters::l2_cycles},
        {"l3_cycles", &Counters::l3_cycles},
        {"coherence_cycles", &Counters::coherence_cycles},
        {"memory_cycles", &Counters::memory_cycles},
        {"instruction_cycles", &Counters::instruction_cycles},
        {"rights_cycles", &Counters::rights_cycles},
        {"fault_cycles", &Counters::fault_cycles},
        {"invalidation_cycles", &Counters::invalidation_cycles},
        {"refill_cycles", &Counters::refill_cycles},
        {"cache_cycles", &Counters::cache_cycles},
    });

static_assert(sizeof(Counters) == (kCounterFields.size() + kGuestCounters) * sizeof(std::uint64_t));

// Adds what a core has done between two readings of its counters.
inline void add_difference(Counters& total, const Counters& later, const Counters& earlier) {
  using Words = std::array<std::uint64_t, sizeof(Counters) / sizeof(std::uint64_t)>;
  auto sums = std::bit_cast<Words>(total);
  const auto added = std::bit_cast<Words>(later), taken = std::bit_cast<Words>(earlier);
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += added[i] - taken[i];
  total = std::bit_cast<Counters>(sums);
}

}  // namespace pinfold
