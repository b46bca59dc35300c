// SPDX-License-Identifier: MIT
#pragma once

#include <bit>
#include <stdexcept>

#include "hw/profile.h"
#include "hw/types.h"

namespace pinfold {

// In place of a line's number, in a way that is empty.
constexpr std::uint32_t kNoLine = ~0u;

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

// Each bit of the result depends on all bits of the number.
constexpr std::uint32_t scramble(std::uint64_t number) {
  const std::uint64_t once = number * 0x9e3779b97f4a7c15;
  return (once ^ once >> 32) * 0x9e3779b97f4a7c15 >> 32;
}

// Throws std::invalid_argument for a cache that the models cannot be.
inline unsigned sets_of(CacheGeometry geometry) {
  const unsigned set_bytes = geometry.ways * geometry.line_bytes;
  if (geometry.ways > 32 || set_bytes == 0 || geometry.bytes % set_bytes ||
      !std::has_single_bit(geometry.bytes / set_bytes)) {
    throw std::invalid_argument("a cache needs 1 to 32 ways, and a power of two of sets");
  }
  return geometry.bytes / set_bytes;
}

// Chooses a line's set in a cache that is indexed by physical addresses.
//
// A guest that has just booted gets its pages in order, so they never crowd a set. After hours of
// use, and under a hypervisor, they lie anywhere. A hash of the page's number stands for that.
class SetIndex {
 public:
  explicit SetIndex(CacheGeometry geometry)
      : mask_(sets_of(geometry) - 1), scattered_(geometry.scattered) {}

  // From now on, each page lies where this seed puts it.
  void scatter(std::uint64_t seed) {
    scattered_ = mask_ >> kLinesShift;
    salt_ = std::uint64_t{scramble(seed)} << 32;
  }

  unsigned sets() const { return mask_ + 1; }
  unsigned operator()(std::uint32_t line) const {
    const std::uint32_t frame = scattered_ ? scramble(salt_ + (line >> kLinesShift)) : 0;
    return (line ^ frame << kLinesShift) & mask_;
  }

 private:
  static constexpr unsigned kLinesShift = kPageShift - kLineShift;

  unsigned mask_;
  bool scattered_;
  std::uint64_t salt_ = 0;
};

}  // namespace pinfold
