// SPDX-License-Identifier: MIT
#include "hw/caches.h"

#include <bit>
#include <stdexcept>
#include <utility>

namespace pinfold {

Ways::Ways(CacheGeometry geometry, Xorshift random) : ways_(geometry.ways), random_(random) {
  const unsigned set_bytes = ways_ * geometry.line_bytes;
  if (ways_ > 32 || set_bytes == 0 || geometry.bytes % set_bytes ||
      !std::has_single_bit(geometry.bytes / set_bytes)) {
    throw std::invalid_argument("a cache needs 1 to 32 ways, and a power of two of sets");
  }
  set_mask_ = geometry.bytes / set_bytes - 1;
  lines_.assign((set_mask_ + 1) * ways_, kNone);
  empty_ways_.assign(set_mask_ + 1, low_bits(ways_));
}

std::uint32_t Ways::insert(std::uint32_t line) {
  const unsigned set = line & set_mask_;
  std::uint32_t& empty = empty_ways_[set];
  const unsigned way = empty ? std::countr_zero(empty) : random_.below(ways_);
  empty &= empty - 1;
  return std::exchange(lines_[set * ways_ + way], line);
}

void Ways::remove(std::uint32_t line) {
  const unsigned set = line & set_mask_;
  for (unsigned way = 0; way < ways_; ++way) {
    if (lines_[set * ways_ + way] == line) {
      lines_[set * ways_ + way] = kNone;
      empty_ways_[set] |= 1u << way;
    }
  }
}

Caches::Caches(const Profile& profile, unsigned cores, std::uint64_t ram_bytes, std::uint64_t seed)
    : data_(ram_bytes >> kLineShift),
      code_line_shift_(std::countr_zero(profile.l1i.line_bytes)),
      code_(ram_bytes >> code_line_shift_),
      l2_(profile.l2, Xorshift(seed, 2 * kMaxCores)),
      l2_cycles_(profile.cycles.l2),
      coherence_cycles_(profile.cycles.coherence),
      memory_cycles_(profile.cycles.memory) {
  constexpr unsigned kLineBytes = 1u << kLineShift;
  if (profile.l1d.line_bytes != kLineBytes || profile.l2.line_bytes != kLineBytes ||
      kLineBytes % profile.l1i.line_bytes) {
    throw std::invalid_argument("lines have 64 bytes, or in the L1I a fraction of that");
  }
  // A guest that misses in the modelled TLB would otherwise miss in the host's too.
  data_.prefer_huge_pages();
  for (unsigned core = 0; core < cores; ++core) {
    l1i_.emplace_back(profile.l1i, Xorshift(seed, core));
    l1d_.emplace_back(profile.l1d, Xorshift(seed, kMaxCores + core));
  }
}

Cycles Caches::read_l2(std::uint32_t line, Counters& counters) {
  if (data_[line] & kInL2) return l2_cycles_;
  ++counters.l2_misses;
  data_[line] |= kInL2;
  if (const auto victim = l2_.insert(line); victim != Ways::kNone) data_[victim] &= ~kInL2;
  return memory_cycles_;
}

void Caches::fill_l1d(unsigned core, std::uint32_t line) {
  if (const auto victim = l1d_[core].insert(line); victim != Ways::kNone) {
    data_[victim] &= ~(kModified | 1u << core);
  }
  data_[line] |= 1u << core;
}

Cycles Caches::load(unsigned core, std::uint64_t offset, Counters& counters) {
  if (Probe(*this, core).hits(offset)) return 0;
  const std::uint32_t line = offset >> kLineShift;
  ++counters.l1d_misses;
  fill_l1d(core, line);
  if (!(data_[line] & kModified)) return read_l2(line, counters);

  ++counters.coherence_misses;
  data_[line] &= ~kModified;
  return coherence_cycles_;
}

Cycles Caches::store(unsigned core, std::uint64_t offset, Counters& counters) {
  const std::uint32_t line = offset >> kLineShift;
  const bool held = Probe(*this, core).hits(offset);
  const std::uint32_t others = data_[line] & kHolders & ~(1u << core);
  Cycles stall = 0;

  if (!held) {
    ++counters.l1d_misses;
    fill_l1d(core, line);
  }
  if (others) {
    for (auto rest = others; rest; rest &= rest - 1) l1d_[std::countr_zero(rest)].remove(line);
    ++counters.coherence_misses;
    stall = coherence_cycles_;
  } else if (!held) {
    stall = read_l2(line, counters);
  }
  data_[line] = (data_[line] & ~others) | kModified;
  return stall;
}

Cycles Caches::fetch(unsigned core, std::uint64_t offset, Counters& counters) {
  if (fetch_hits(core, offset)) return 0;
  const std::uint32_t line = offset >> code_line_shift_;
  ++counters.l1i_misses;
  if (const auto victim = l1i_[core].insert(line); victim != Ways::kNone) {
    code_[victim] &= ~(1u << core);
  }
  code_[line] |= 1u << core;
  return read_l2(offset >> kLineShift, counters);
}

}  // namespace pinfold
