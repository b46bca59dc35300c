// SPDX-License-Identifier: MIT
#include "hw/memory_unit.h"

#include "hw/machine.h"

namespace pinfold {

MemoryUnit::MemoryUnit(Machine& machine, unsigned core, std::unique_ptr<Mmu> mmu,
                       Shortcuts& shortcuts, Counters& counters)
    : machine_(machine),
      profile_(machine.profile()),
      caches_(machine.caches()),
      l1i_(caches_.l1i(core)),
      counters_(counters),
      shortcuts_(shortcuts),
      core_(core),
      latencies_{0, in_ticks(profile_.cycles.l2), in_ticks(profile_.cycles.l3),
                 in_ticks(profile_.cycles.coherence), in_ticks(profile_.cycles.memory)},
      mmu_(std::move(mmu)),
      dtlb_(profile_.micro_dtlb, profile_.micro_tlbs_split_pages, &shortcuts),
      itlb_(profile_.micro_itlb, profile_.micro_tlbs_split_pages),
      main_tlb_(profile_.main_tlb),
      walk_cache_(profile_.walk_cache_entries, mmu_->format().descriptor_bytes),
      walkers_(profile_.walkers),
      fills_(profile_.misses),
      l2_channel_(profile_.cycles.l2_transfer),
      prefetcher_(profile_) {
  caches_.l1d(core).use_shortcuts(shortcuts);
}

// Descriptors are read through the data cache. A translation fault is never cached.
const Translation* MemoryUnit::walk(Virt address, Ticks& time) {
  const Ram& ram = machine_.ram();
  const Walk walk = mmu_->walk(address, ram);

  ++counters_.tlb_misses;
  Ticks& walker = walkers_.take(time);
  time = std::max(time, walker);
  for (unsigned step = 0; step < walk.steps; ++step) {
    const Phys at = walk.descriptors[step];
    if (step + 1 < walk.steps && walk_cache_.hits(at)) continue;
    if (ram.contains(at)) {
      const auto served = caches_.load(core_, ram.offset(at), counters_);
      served.way->used = stamp();
      time += latency_of(served.level);
    }
    time += in_ticks(profile_.cycles.walk_step);
  }
  walker = time;
  if (!walk.translation) return nullptr;

  if (const Phys at = (*walk.translation)(address); ram.contains(at)) {
    frame_hint(address) = ram.offset(at) & ~low_bits(kPageShift);
  }
  return main_tlb_.insert(walk.translation->widened(walk.run_shift));
}

const Translation* MemoryUnit::translate(Virt address, MicroTlb& micro, Ticks& time) {
  static constexpr Translation kIdentity{Virt{}, Phys{}, 63, 0, true, 0};
  if (!mmu_->enabled()) return &kIdentity;

  if (const Translation* entry = micro.find(address, mmu_->asid())) {
    time = std::max(time, micro.ready(entry));
    return entry;
  }
  ++counters_.micro_tlb_misses;
  if (&micro == &itlb_) ++fetch_state_;
  time += in_ticks(profile_.cycles.main_tlb);
  const Translation* entry = main_tlb_.find(address, mmu_->asid());
  if (!entry && !(entry = walk(address, time))) return nullptr;
  return micro.insert(*entry, address, time);
}

std::optional<std::uint64_t> MemoryUnit::locate(Virt address, MicroTlb& micro, Timing& timing) {
  if (const MicroTlb::Answer* answer = micro.recall(address)) {
    timing.arrival = timing.accepted = timing.translated =
        std::max(timing.translated, answer->ready);
    return raw(address) + answer->ram_minus_virtual;
  }

  // The guest made this access, so a failed walk means that its mapping is just being removed.
  const std::uint64_t misses = counters_.micro_tlb_misses;
  const Translation* entry = translate(address, micro, timing.translated);
  timing.missed = counters_.micro_tlb_misses != misses;
  timing.arrival = timing.accepted = timing.translated;
  if (!entry) return std::nullopt;

  const std::uint64_t offset = machine_.ram().offset((*entry)(address));
  if (offset >= machine_.ram().bytes.size()) {
    timing.arrival += in_ticks(profile_.cycles.device);
    timing.device = true;
    return std::nullopt;
  }
  if (mmu_->enabled()) micro.remember(entry, address, offset);
  return offset;
}

void MemoryUnit::fill(Virt address, std::uint64_t offset, Access kind, const Caches::Served& served,
                      Timing& timing) {
  const Ticks asked = timing.translated;
  Channel& memory = machine_.memory_channel();
  const Ticks written_back = served.wrote_back ? memory.book(asked) : asked;
  Prefetcher::Stream& stream = prefetcher_.follow(address);
  const bool streams = stream.established && served.level != Level::OtherCore;

  // A run of stores will write whole lines, so it reads none.
  if (streams && kind == Access::Store && profile_.write_streaming && stream.stride == 1) {
    stream.arrived = timing.arrival = timing.accepted = l2_channel_.book(written_back);
    return;
  }

  const Ticks latency = latency_of(served.level);
  const auto read = [&](Ticks sent) {
    return (served.level == Level::Memory ? memory.book(sent) : sent) + latency;
  };
  Ticks& slot = fills_.take(asked);
  const Ticks accepted = std::max(asked, slot);

  // With several of a stream's lines under way, each follows the last by a part of the latency.
  const unsigned depth = streams ? profile_.prefetch_depth : 0;
  const Ticks sent_early =
      depth ? std::max({stream.arrived + latency / depth, asked, latency}) - latency : accepted;
  if (sent_early >= accepted) {
    timing.accepted = accepted;
    timing.arrival = read(l2_channel_.book(accepted));
    if (served.level == Level::OtherCore) {
      timing.arrival = machine_.moves().book(offset, timing.arrival, latency);
    }
    stream.arrived = slot = timing.arrival;
  } else if (profile_.prefetch_into_l1) {
    stream.arrived = timing.arrival = read(l2_channel_.book(sent_early));
  } else {
    stream.arrived = read(sent_early);
    timing.accepted = accepted;
    slot = timing.arrival =
        std::max(stream.arrived, l2_channel_.book(accepted) + latency_of(Level::L2));
  }
}

MemoryUnit::Timing MemoryUnit::access(Virt address, Access kind, Ticks time) {
  Timing timing{time, time, time};
  const auto offset = locate(address, dtlb_, timing);
  if (!offset) return timing;

  // After a miss in the micro-TLB alone, the line's shortcut serves again.
  if (Way* way = shortcuts_.find(address, 0, kind)) {
    timing.arrival = std::max(timing.arrival, way->arrival);
    way->used = stamp();
    return timing;
  }

  const bool stores = kind == Access::Store;
  const auto served =
      stores ? caches_.store(core_, *offset, counters_) : caches_.load(core_, *offset, counters_);
  Way& way = *served.way;
  if (served.level != Level::L1) {
    timing.missed = true;
    timing.level = served.level;
    fill(address, *offset, kind, served, timing);
    // What follows a store mostly loads what was stored, and has that before the line arrives.
    if (!stores) way.arrival = timing.arrival;
  }
  if (const MicroTlb::Answer* answer = dtlb_.recall(address)) {
    // A shortcut skips the TLB, so the line stands in for a translation that is still under way.
    way.arrival = std::max(way.arrival, answer->ready);
  }
  timing.arrival = std::max(timing.arrival, way.arrival);
  way.used = stamp();

  if (mmu_->enabled()) {
    caches_.l1d(core_).add_shortcut(address, *offset, way, caches_.writable(*offset));
  }
  if (stores && caches_.watched(*offset)) machine_.checker()->note_store(core_, *offset);
  return timing;
}

MemoryUnit::Timing MemoryUnit::fetch(Virt address, std::uint32_t displacement, Ticks time) {
  Timing timing{time, time, time};
  const auto offset = locate(address, itlb_, timing);
  if (!offset) {
    ++fetch_state_;
    return timing;
  }

  const std::uint32_t line = caches_.code_line(*offset, displacement);
  const auto served = caches_.fetch(core_, line, *offset, counters_);
  timing.level = served.level;
  if (served.level != Level::L1) {
    ++fetch_state_;
    // A core that prefetches data also asks for the line of code after one that missed.
    const bool early = profile_.prefetch_depth && line == next_code_line_;
    Ticks sent = early ? next_code_asked_ : timing.translated;
    if (served.wrote_back) machine_.memory_channel().book(sent);
    if (served.level == Level::Memory) sent = machine_.memory_channel().book(sent);
    timing.arrival = std::max(timing.translated, sent + latency_of(served.level));
    next_code_line_ = line + 1;
    next_code_asked_ = timing.translated;
  }
  // Lines that were used since the last miss count as used at the same time.
  served.way->used = fetch_state_;
  return timing;
}

Ticks MemoryUnit::look_up(Virt address, Access kind, Ticks time) {
  translate(address, kind == Access::Fetch ? itlb_ : dtlb_, time);
  return time;
}

void MemoryUnit::flush_line(Virt address, Ticks time) {
  Timing timing{time, time, time};
  if (const auto offset = locate(address, dtlb_, timing)) caches_.flush(*offset);
}

void MemoryUnit::invalidate(const Invalidation& what) {
  const Invalidation everything{Invalidation::Scope::Everything};
  const auto& in_micro = profile_.maintenance_flushes_micro_tlbs ? everything : what;

  main_tlb_.invalidate(what);
  if (!what.last_level) walk_cache_.clear();
  dtlb_.invalidate(in_micro);
  itlb_.invalidate(in_micro);
  ++fetch_state_;
}

void MemoryUnit::change_context() {
  dtlb_.forget_answers();
  itlb_.forget_answers();
  ++fetch_state_;
}

const Translation* MemoryUnit::cached_translation(Virt address) const {
  for (const MicroTlb* micro : {&dtlb_, &itlb_}) {
    if (const Translation* entry = micro->find(address, mmu_->asid())) return entry;
  }
  return main_tlb_.find(address, mmu_->asid());
}

}  // namespace pinfold
