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
      private_l2_holders_(ram_bytes >> kLineShift),
      shared_(profile.l3.value_or(profile.l2), Xorshift(seed, 2 * kMaxCores)),
      l2_cycles_(profile.cycles.l2),
      l3_cycles_(profile.cycles.l3),
      coherence_cycles_(profile.cycles.coherence),
      memory_cycles_(profile.cycles.memory) {
  constexpr unsigned kLineBytes = 1u << kLineShift;
  if (profile.l1d.line_bytes != kLineBytes || profile.l2.line_bytes != kLineBytes ||
      (profile.l3 && profile.l3->line_bytes != kLineBytes) || kLineBytes % profile.l1i.line_bytes) {
    throw std::invalid_argument("lines have 64 bytes, or in the L1I a fraction of that");
  }
  // A guest that misses in the modelled TLB would otherwise miss in the host's too.
  data_.prefer_huge_pages();
  if (profile.l3) private_l2_holders_.prefer_huge_pages();
  for (unsigned core = 0; core < cores; ++core) {
    l1i_.emplace_back(profile.l1i, Xorshift(seed, core));
    l1d_.emplace_back(profile.l1d, Xorshift(seed, kMaxCores + core));
    if (profile.l3) private_l2_.emplace_back(profile.l2, Xorshift(seed, 3 * kMaxCores + core));
  }
}

void Caches::set_watched(std::uint64_t offset, bool watched) {
  std::uint32_t& word = data_[offset >> kLineShift];
  word = (word & ~(kWatched | kStoreHits)) | (watched ? kWatched : 0);
}

// A miss brings the line in.
bool Caches::shared_level_hits(std::uint32_t line) {
  if (data_[line] & kShared) return true;
  data_[line] |= kShared;
  if (const auto victim = shared_.insert(line); victim != Ways::kNone) data_[victim] &= ~kShared;
  return false;
}

Cycles Caches::read_beyond_l1(unsigned core, std::uint32_t line, Counters& counters) {
  const bool has_l3 = !private_l2_.empty();
  if (has_l3 ? private_l2_holders_[line] >> core & 1 : shared_level_hits(line)) return l2_cycles_;
  ++counters.l2_misses;
  if (!has_l3) return memory_cycles_;

  if (const auto victim = private_l2_[core].insert(line); victim != Ways::kNone) {
    private_l2_holders_[victim] &= ~(1u << core);
  }
  private_l2_holders_[line] |= 1u << core;
  return shared_level_hits(line) ? l3_cycles_ : memory_cycles_;
}

void Caches::fill_l1d(unsigned core, std::uint32_t line) {
  if (const auto victim = l1d_[core].insert(line); victim != Ways::kNone) {
    data_[victim] &= ~(kModified | kStoreHits | 1u << core);
  }
  data_[line] |= 1u << core;
}

Cycles Caches::load(unsigned core, std::uint64_t offset, Counters& counters) {
  if (Probe(*this, core).hits(offset)) return 0;
  const std::uint32_t line = offset >> kLineShift;
  ++counters.l1d_misses;
  fill_l1d(core, line);
  if (!(data_[line] & kModified)) return read_beyond_l1(core, line, counters);

  ++counters.coherence_misses;
  data_[line] &= ~(kModified | kStoreHits);
  return coherence_cycles_;
}

Cycles Caches::store(unsigned core, std::uint64_t offset, Counters& counters) {
  const std::uint32_t line = offset >> kLineShift;
  const bool held = Probe(*this, core).hits(offset);
  const std::uint32_t in_l2 = private_l2_.empty() ? 0 : private_l2_holders_[line];
  const std::uint32_t others = (data_[line] | in_l2) & kHolders & ~(1u << core);
  Cycles stall = 0;

  if (!held) {
    ++counters.l1d_misses;
    fill_l1d(core, line);
  }
  if (others) {
    for (auto rest = others; rest; rest &= rest - 1) l1d_[std::countr_zero(rest)].remove(line);
    for (auto rest = others & in_l2; rest; rest &= rest - 1) {
      private_l2_[std::countr_zero(rest)].remove(line);
      private_l2_holders_[line] &= ~others;
    }
    ++counters.coherence_misses;
    stall = coherence_cycles_;
  } else if (!held) {
    stall = read_beyond_l1(core, line, counters);
  }
  data_[line] = (data_[line] & ~others) | kModified | (watched(offset) ? 0 : kStoreHits);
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
  return read_beyond_l1(core, offset >> kLineShift, counters);
}

}  // namespace pinfold
