// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <vector>

#include "hw/replacement.h"
#include "hw/shortcuts.h"

namespace pinfold {

// The ways of a core's L1I or L1D. A set fills its empty ways first.
class L1Cache {
 public:
  L1Cache(CacheGeometry geometry, Xorshift random)
      : ways_per_set_(geometry.ways),
        set_index_(geometry),
        lru_(geometry.lru),
        random_(random),
        lines_(set_index_.sets() * ways_per_set_, kNoLine),
        ways_(lines_.size()),
        shortcut_of_(lines_.size()),
        empty_ways_(lines_.size()) {}

  // A quick search that looks in one way only. If it gives null, the line may still be here.
  Way* guess(std::uint32_t line) {
    const unsigned slot = last_slot_of(line);
    return lines_[slot] == line ? &ways_[slot] : nullptr;
  }

  bool holds(std::uint32_t line) const { return lines_[slot_of(line)] == line; }
  std::span<const std::uint32_t> lines() const { return lines_; }
  // The cache must be empty for these.
  void reseed(Xorshift random) { random_ = random; }
  void scatter(std::uint64_t seed) { set_index_.scatter(seed); }

  // The line must be here.
  Way& find(std::uint32_t line) { return ways_[last_slot_of(line) = slot_of(line)]; }

  // Returns the line's way. `victim` is set to the line that made room, or to kNoLine.
  Way& insert(std::uint32_t line, std::uint32_t& victim) {
    const unsigned first = first_of(line);
    unsigned slot = lru_ || empty_ways_ ? least_used(first) : first;
    if (lines_[slot] == kNoLine) {
      --empty_ways_;
    } else if (!lru_) {
      slot = first + random_.below(ways_per_set_);
    }

    forget_shortcut(slot);
    victim = std::exchange(lines_[slot], line);
    last_slot_of(line) = slot;
    return ways_[slot] = {.used = 0};
  }

  // The line must be here.
  void remove(std::uint32_t line) {
    const unsigned slot = slot_of(line);
    forget_shortcut(slot);
    lines_[slot] = kNoLine;
    ways_[slot] = {};
    ++empty_ways_;
  }

  void use_shortcuts(Shortcuts& shortcuts) { shortcuts_ = &shortcuts; }

  // A way has at most one shortcut, so the one of an alias goes.
  void add_shortcut(Virt address, std::uint64_t offset, Way& way, bool writable) {
    const unsigned slot = &way - ways_.data();
    forget_shortcut(slot);
    shortcut_of_[slot] = Shortcuts::index_of(address);
    shortcuts_->add(address, offset, way, writable);
  }

  // The line must be here.
  void forget_shortcut_to(std::uint32_t line) { forget_shortcut(slot_of(line)); }

 private:
  unsigned first_of(std::uint32_t line) const { return set_index_(line) * ways_per_set_; }

  std::uint32_t& last_slot_of(std::uint32_t line) { return last_slots_[line % last_slots_.size()]; }

  // Of the set that starts at `first`. An empty way is the least used of all.
  unsigned least_used(unsigned first) const {
    unsigned slot = first;
    std::int64_t least = ways_[first].used;
    for (unsigned each = first + 1; each < first + ways_per_set_; ++each) {
      slot = ways_[each].used < least ? each : slot;
      least = std::min(least, ways_[each].used);
    }
    return slot;
  }

  // Without an early exit, which the host would mispredict.
  unsigned slot_of(std::uint32_t line) const {
    const unsigned first = first_of(line);
    unsigned slot = first;
    for (unsigned each = first + 1; each < first + ways_per_set_; ++each) {
      slot = lines_[each] == line ? each : slot;
    }
    return slot;
  }

  void forget_shortcut(unsigned slot) {
    const unsigned index = shortcut_of_[slot];
    if (shortcuts_ && shortcuts_->entries[index].way == &ways_[slot]) shortcuts_->forget(index);
  }

  unsigned ways_per_set_;
  SetIndex set_index_;
  bool lru_;
  Xorshift random_;
  std::vector<std::uint32_t> lines_;
  std::vector<Way> ways_;
  std::vector<std::uint16_t> shortcut_of_;
  Shortcuts* shortcuts_ = nullptr;
  std::size_t empty_ways_;
  // By a line's number, where it or another like it was last seen.
  std::array<std::uint32_t, 2048> last_slots_{};
};

}  // namespace pinfold
