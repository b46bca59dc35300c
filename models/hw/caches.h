// SPDX-License-Identifier: MIT
#pragma once

#include <vector>

#include "hw/counters.h"
#include "hw/profile.h"
#include "hw/types.h"
#include "hw/zeroed_array.h"

namespace pinfold {

// Marsaglia's xorshift32. It stands in for the cores' pseudo-random replacement.
class Xorshift {
 public:
  Xorshift(std::uint64_t seed, unsigned stream)
      : state_(static_cast<std::uint32_t>((seed * 64 + stream + 1) * 0x9e3779b97f4a7c15 >> 32) |
               1) {}

  unsigned below(unsigned bound) {
    state_ ^= state_ << 13;
    state_ ^= state_ >> 17;
    state_ ^= state_ << 5;
    return std::uint64_t{state_} * bound >> 32;
  }

 private:
  std::uint32_t state_;
};

// The ways of one cache. It is never searched for a hit, only for whom to evict: a set fills
// its empty ways first, and then replaces at random.
class Ways {
 public:
  static constexpr std::uint32_t kNone = ~0u;

  Ways(CacheGeometry geometry, Xorshift random);

  // Returns the line that made room, or kNone.
  std::uint32_t insert(std::uint32_t line);
  void remove(std::uint32_t line);

 private:
  unsigned ways_;
  unsigned set_mask_;
  Xorshift random_;
  std::vector<std::uint32_t> lines_;
  std::vector<std::uint32_t> empty_ways_;
};

// Private, coherent L1s, perhaps private L2s, and a shared level that need not include them, all
// physically indexed and tagged. Addresses are offsets in RAM. A directory with a word for each
// line of RAM says who holds it, so a hit costs the host one load. Write-backs are free.
class Caches {
 public:
  Caches(const Profile& profile, unsigned cores, std::uint64_t ram_bytes, std::uint64_t seed);

  // What one core needs to test for hits, small enough to stay in the host's registers.
  class Probe {
   public:
    Probe(const Caches& caches, unsigned core) : data_(&caches.data_[0]), holder_(1u << core) {}
    // Would the access hit, and leave everything as it is?
    bool hits(std::uint64_t offset, std::uint32_t needs = 0) const {
      return !((holder_ | needs) & ~data_[offset >> kLineShift]);
    }

   private:
    const std::uint32_t* data_;
    std::uint32_t holder_;
  };
  // A bit of a directory word, which a store needs besides its core's: modified and not watched.
  static constexpr std::uint32_t kStoreHits = 1u << kMaxCores;

  // A store to a watched line costs the guest the same, but never passes for a Probe's hit.
  void set_watched(std::uint64_t offset, bool watched);
  bool watched(std::uint64_t offset) const { return data_[offset >> kLineShift] & kWatched; }

  bool fetch_hits(unsigned core, std::uint64_t offset) const {
    return code_[offset >> code_line_shift_] >> core & 1;
  }

  // Has the host fetch what an access to this line will need. The guest cannot tell.
  void prefetch(std::uint64_t offset) const {
    __builtin_prefetch(&data_[offset >> kLineShift]);
    if (!private_l2_.empty()) __builtin_prefetch(&private_l2_holders_[offset >> kLineShift]);
  }

  // Each returns the stall.
  Cycles load(unsigned core, std::uint64_t offset, Counters& counters);
  Cycles store(unsigned core, std::uint64_t offset, Counters& counters);
  Cycles fetch(unsigned core, std::uint64_t offset, Counters& counters);

  unsigned code_line_shift() const { return code_line_shift_; }

 private:
  static constexpr std::uint32_t kHolders = low_bits(kMaxCores);
  static constexpr std::uint32_t kModified = kStoreHits << 1;  // implies one holder
  static constexpr std::uint32_t kShared = kStoreHits << 2;    // is in the shared level
  static constexpr std::uint32_t kWatched = kStoreHits << 3;

  Cycles read_beyond_l1(unsigned core, std::uint32_t line, Counters& counters);
  bool shared_level_hits(std::uint32_t line);
  void fill_l1d(unsigned core, std::uint32_t line);

  ZeroedArray<std::uint32_t> data_;
  unsigned code_line_shift_;
  ZeroedArray<std::uint16_t> code_;
  ZeroedArray<std::uint16_t> private_l2_holders_;
  std::vector<Ways> l1i_, l1d_, private_l2_;
  Ways shared_;
  Cycles l2_cycles_, l3_cycles_, coherence_cycles_, memory_cycles_;
};

}  // namespace pinfold
