// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

#include "hw/caches.h"
#include "hw/channel.h"
#include "hw/micro_tlb.h"
#include "hw/mmu.h"
#include "hw/prefetcher.h"
#include "hw/slots.h"
#include "hw/walk_cache.h"

namespace pinfold {

class Machine;

// A core's TLBs, and its way through the caches. It says when each access will be served.
class MemoryUnit {
 public:
  // When each stage of an access is over. None is earlier than the one before.
  struct Timing {
    Ticks translated;
    Ticks accepted;       // a miss has found a slot
    Ticks arrival;        // the line is in the L1
    bool missed = false;  // in the micro-TLB or the L1
    bool device = false;
    Level level = Level::L1;
  };

  MemoryUnit(Machine& machine, unsigned core, std::unique_ptr<Mmu> mmu, Shortcuts& shortcuts,
             Counters& counters);

  // A load or a store within one line, which starts at `time`.
  Timing access(Virt address, Access kind, Ticks time);
  // The L1I takes the code to lie `displacement` bytes further on.
  Timing fetch(Virt address, std::uint32_t displacement, Ticks time);
  // Does the same as fetch() and returns true, if it is quickly seen that the fetch takes no time.
  bool fetch_at_once(Virt address, std::uint32_t displacement, Ticks time) {
    const MicroTlb::Answer* answer = itlb_.recall(address);
    if (!answer || answer->ready > time) return false;
    const std::uint64_t offset = raw(address) + answer->ram_minus_virtual;
    Way* way = l1i_.guess(caches_.code_line(offset, displacement));
    if (way) way->used = fetch_state_;
    return way;
  }
  // Has the host fetch what access() will probably need. A guest that misses in its own caches
  // misses in the host's too, and the two waits overlap if this comes early enough.
  void expect(Virt address) {
    caches_.prefetch(core_, frame_hint(address) | (raw(address) & low_bits(kPageShift)));
  }
  // An access that will abort looks its address up. Returns when that is over.
  Ticks look_up(Virt address, Access kind, Ticks time);
  void flush_line(Virt address, Ticks time);

  void invalidate(const Invalidation& what);
  // The ASID or the tables have changed, or translation was switched on or off.
  void change_context();
  void forget_fetches() { ++fetch_state_; }

  // Names the contents of the L1I and the micro ITLB. A block that hit in both will hit again for
  // as long as this stays the same.
  std::uint64_t fetch_state() const { return fetch_state_; }
  // For Way::used. Accesses of one block count as simultaneous.
  std::uint64_t stamp() const { return counters_.instructions; }
  Mmu& mmu() { return *mmu_; }
  const Mmu& mmu() const { return *mmu_; }
  // What any of the TLBs holds for the address, or null. This costs the guest nothing.
  const Translation* cached_translation(Virt address) const;

 private:
  // Moves `time` on to when the translation is known. Null for a translation fault.
  const Translation* translate(Virt address, MicroTlb& micro, Ticks& time);
  [[gnu::noinline]] const Translation* walk(Virt address, Ticks& time);
  // The offset in RAM. There is none for a device and for a translation fault, and `timing` is then
  // complete.
  std::optional<std::uint64_t> locate(Virt address, MicroTlb& micro, Timing& timing);
  void fill(Virt address, std::uint64_t offset, Access kind, const Caches::Served& served,
            Timing& timing);
  Ticks latency_of(Level level) const { return latencies_[static_cast<unsigned>(level)]; }
  std::uint32_t& frame_hint(Virt address) {
    return frame_hints_[(raw(address) >> kPageShift) % frame_hints_.size()];
  }

  std::uint64_t fetch_state_ = 1;
  Machine& machine_;
  const Profile& profile_;
  Caches& caches_;
  L1Cache& l1i_;
  Counters& counters_;
  Shortcuts& shortcuts_;
  const unsigned core_;
  const std::array<Ticks, 5> latencies_;
  std::unique_ptr<Mmu> mmu_;
  MicroTlb dtlb_, itlb_;
  Tlb main_tlb_;
  WalkCache walk_cache_;
  Slots walkers_, fills_;
  Channel l2_channel_;
  Prefetcher prefetcher_;
  // The line of code after the last one that missed, and when it was asked for.
  std::uint64_t next_code_line_ = 0;
  Ticks next_code_asked_ = 0;
  // By page number, where in RAM the last walk led. Only a guess, for expect().
  std::array<std::uint32_t, 8192> frame_hints_{};
};

}  // namespace pinfold
