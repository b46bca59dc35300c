// SPDX-License-Identifier: MIT
#include "hw/core.h"

#include "hw/machine.h"

namespace pinfold {

Core::Core(Machine& machine, unsigned index, std::unique_ptr<Mmu> mmu)
    : fetch_state_(kMaxCores + index),
      caches_(machine.caches()),
      index_(index),
      misprediction_cycles_(machine.profile().cycles.misprediction),
      predictor_(machine.profile().predictor_entries),
      dtlb_(machine.profile().micro_dtlb),
      itlb_(machine.profile().micro_itlb),
      main_tlb_(machine.profile().main_tlb),
      mmu_(std::move(mmu)),
      machine_(machine) {}

// Descriptors are read through the data cache. A translation fault is never cached.
std::optional<unsigned> Core::refill(Virt address, MicroTlb& micro) {
  const auto& cycles = machine_.profile().cycles;
  const Ram& ram = machine_.ram();

  ++counters_.micro_tlb_misses;
  clock_ += cycles.main_tlb;
  auto slot = main_tlb_.find(address, mmu_->asid());
  if (!slot) {
    ++counters_.tlb_misses;
    const Walk walk = mmu_->walk(address, ram);
    for (const Phys at : std::span(walk.descriptors).first(walk.steps)) {
      clock_ += cycles.walk_step;
      if (ram.contains(at)) clock_ += caches_.load(index_, ram.offset(at), counters_);
    }
    if (!walk.translation) return std::nullopt;
    slot = main_tlb_.insert(*walk.translation);
  }
  if (&micro == &itlb_) change_fetch_state();
  return micro.insert(main_tlb_[*slot]);
}

std::optional<Phys> Core::translate(Virt address, MicroTlb& micro) {
  const Ram& ram = machine_.ram();
  if (std::uint64_t offset; micro.recall(address, offset)) return ram.base + offset;
  if (!mmu_->enabled()) return Phys{raw(address)};

  auto slot = micro.find(address, mmu_->asid());
  if (!slot) slot = refill(address, micro);
  if (!slot) return std::nullopt;

  const Phys target = micro[*slot](address);
  if (ram.contains(target)) micro.remember(*slot, address, ram.offset(target));
  return target;
}

// The guest made this access, so a failed walk means that its mapping is just being removed.
void Core::access_line(Virt address, Access kind) {
  const Ram& ram = machine_.ram();
  const auto target = translate(address, kind == Access::Fetch ? itlb_ : dtlb_);

  if (!target || !ram.contains(*target)) [[unlikely]] {
    if (target) clock_ += machine_.profile().cycles.device;
    if (kind == Access::Fetch) change_fetch_state();
    return;
  }
  const auto offset = ram.offset(*target);
  switch (kind) {
    case Access::Load: clock_ += caches_.load(index_, offset, counters_); break;
    case Access::Store: clock_ += caches_.store(index_, offset, counters_); break;
    case Access::Fetch: clock_ += caches_.fetch(index_, offset, counters_); break;
  }
}

void Core::access(Virt address, unsigned bytes, Access kind) {
  access_line(address, kind);
  if (!within_line(address, bytes)) access_line(address + (bytes - 1), kind);
}

void Core::fetch(const Block& block) {
  const auto state = fetch_state_;
  const auto misses = counters_.l1i_misses;
  const unsigned shift = caches_.code_line_shift();

  for (auto line = raw(block.start) >> shift; line <= (raw(block.end) - 1) >> shift; ++line) {
    access_line(Virt{line << shift}, Access::Fetch);
  }
  if (counters_.l1i_misses != misses) change_fetch_state();
  // After a miss this is out of date at once, as it must be: the block may have evicted itself.
  block.hit_in_fetch_state = state;
}

void Core::rewind(unsigned instructions) {
  counters_.instructions -= instructions;
  clock_ -= instructions;
  predictor_.expect_no_branch();
}

void Core::fault(Virt address, Access access, bool closed_domain) {
  translate(address, access == Access::Fetch ? itlb_ : dtlb_);
  counters_.domain_faults += closed_domain;
}

void Core::take_exception() {
  ++counters_.exceptions;
  clock_ += machine_.profile().cycles.exception;
  predictor_.expect_no_branch();
}

void Core::write_register(std::uint32_t reg, std::uint64_t value) {
  const auto& cycles = machine_.profile().cycles;
  const Effect effect = mmu_->write(reg, value);

  if (effect.rights_written) {
    ++counters_.rights_writes;
    clock_ += cycles.rights_write;
  }
  if (effect.context_written) {
    clock_ += cycles.context_write;
    dtlb_.forget_answers();
    itlb_.forget_answers();
    change_fetch_state();
  }
  if (const auto& what = effect.invalidation) {
    ++counters_.tlb_invalidations;
    clock_ += what->broadcast ? cycles.invalidate_broadcast : cycles.invalidate_local;
    if (what->broadcast) {
      for (Core& core : machine_.cores()) core.invalidate(*what);
    } else {
      invalidate(*what);
    }
  }
}

void Core::invalidate(const Invalidation& what) {
  const Invalidation everything{Invalidation::Scope::Everything};
  const auto& in_micro = machine_.profile().maintenance_flushes_micro_tlbs ? everything : what;

  main_tlb_.invalidate(what);
  dtlb_.invalidate(in_micro);
  itlb_.invalidate(in_micro);
  change_fetch_state();
}

void Core::idle_until(Cycles time) {
  if (time <= clock_) return;
  idle_cycles_ += time - clock_;
  clock_ = time;
}

Counters Core::counters() const {
  Counters counters = counters_;
  counters.busy_cycles = clock_ - idle_cycles_;
  return counters;
}

}  // namespace pinfold
