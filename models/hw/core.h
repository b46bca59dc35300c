// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

#include "hw/block.h"
#include "hw/caches.h"
#include "hw/counters.h"
#include "hw/micro_tlb.h"
#include "hw/mmu.h"
#include "hw/predictor.h"

namespace pinfold {

class Machine;

// An in-order core that issues one instruction a cycle and stalls for every miss. It is told
// what the guest did and keeps the time; it decides nothing about what the guest may do.
class Core {
 public:
  Core(Machine& machine, unsigned index, std::unique_ptr<Mmu> mmu);

  // These three run for every block and access. Where everything hits, they make no call.
  void execute(const Block& block);
  void load(Virt address, unsigned bytes);
  void store(Virt address, unsigned bytes);

  // The last `instructions` of the current block did not retire.
  void rewind(unsigned instructions);
  // An access aborted. It still looked its address up, and the TLBs keep what that found.
  void fault(Virt address, Access access, bool closed_domain);
  void take_exception();
  void write_register(std::uint32_t reg, std::uint64_t value);
  void count_retag() { ++counters_.retags; }
  void idle_until(Cycles time);

  // From this core or another.
  void invalidate(const Invalidation& what);

  Cycles clock() const { return clock_; }
  Counters counters() const;

 private:
  static bool within_line(Virt address, unsigned bytes) {
    return (raw(address) & low_bits(kLineShift)) + bytes <= 1u << kLineShift;
  }

  void fetch(const Block& block);
  void access(Virt address, unsigned bytes, Access kind);
  void access_line(Virt address, Access kind);
  std::optional<Phys> translate(Virt address, MicroTlb& micro);
  std::optional<unsigned> refill(Virt address, MicroTlb& micro);
  void change_fetch_state() { fetch_state_ += kMaxCores; }

  Cycles clock_ = 0;
  // Names the contents of this core's L1I and micro ITLB, and is unique among cores. A block
  // that hit in both will hit again for as long as this stays the same.
  std::uint64_t fetch_state_;
  Caches& caches_;
  const unsigned index_;
  const unsigned misprediction_cycles_;
  Predictor predictor_;
  Counters counters_;
  MicroTlb dtlb_, itlb_;
  Tlb main_tlb_;
  Cycles idle_cycles_ = 0;
  std::unique_ptr<Mmu> mmu_;
  Machine& machine_;
};

inline void Core::execute(const Block& block) {
  const bool mispredicted = predictor_.resolve(block.start);
  if (block.ends_in_conditional_branch) {
    predictor_.expect_branch_before(block.end);
  } else {
    predictor_.expect_no_branch();
  }
  counters_.mispredictions += mispredicted;
  counters_.instructions += block.instructions;
  clock_ += block.cycles + mispredicted * misprediction_cycles_;
  if (block.hit_in_fetch_state != fetch_state_) [[unlikely]] fetch(block);
}

inline void Core::load(Virt address, unsigned bytes) {
  std::uint64_t offset;
  if (dtlb_.recall(address, offset) && caches_.loadable(index_, offset) &&
      within_line(address, bytes)) [[likely]] {
    return;
  }
  access(address, bytes, Access::Load);
}

inline void Core::store(Virt address, unsigned bytes) {
  std::uint64_t offset;
  if (dtlb_.recall(address, offset) && caches_.storable(index_, offset) &&
      within_line(address, bytes)) [[likely]] {
    return;
  }
  access(address, bytes, Access::Store);
}

}  // namespace pinfold
