// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "hw/replacement.h"

namespace pinfold {

// The ways of an L2 or an L3. The directory says whether a line is here, and this says whom to
// evict. A set fills its empty ways first. With LRU, it is kept with its latest line first.
class OuterCache {
 public:
  OuterCache(CacheGeometry geometry, Xorshift random)
      : ways_(geometry.ways),
        set_index_(geometry),
        lru_(geometry.lru),
        random_(random),
        lines_(set_index_.sets() * ways_, kNoLine) {}

  // The line is here, and has been used.
  void touch(std::uint32_t line) {
    if (lru_) move_to_front(line, line);
  }

  // Returns the line that made room, or kNoLine.
  std::uint32_t insert(std::uint32_t line) {
    if (lru_) return move_to_front(line, kNoLine);
    const auto set = set_of(line);
    const auto empty = std::ranges::find(set, kNoLine);
    return std::exchange(empty != set.end() ? *empty : set[random_.below(ways_)], line);
  }

  void remove(std::uint32_t line) { std::ranges::replace(set_of(line), line, kNoLine); }

  std::span<const std::uint32_t> lines() const { return lines_; }
  // The cache must be empty for these.
  void reseed(Xorshift random) { random_ = random; }
  void scatter(std::uint64_t seed) { set_index_.scatter(seed); }

  // Has the host fetch the line's set.
  void prefetch(std::uint32_t line) const { prefetch_on_host(&lines_[first_of(line)]); }

 private:
  unsigned first_of(std::uint32_t line) const { return set_index_(line) * ways_; }

  std::span<std::uint32_t> set_of(std::uint32_t line) { return {&lines_[first_of(line)], ways_}; }

  // Moves the other lines back, as far as the first `gap`. Returns the one that drops out.
  std::uint32_t move_to_front(std::uint32_t line, std::uint32_t gap) {
    for (std::uint32_t& way : set_of(line)) {
      std::swap(way, line);
      if (line == gap) break;
    }
    return line;
  }

  unsigned ways_;
  SetIndex set_index_;
  bool lru_;
  Xorshift random_;
  std::vector<std::uint32_t> lines_;
};

}  // namespace pinfold
