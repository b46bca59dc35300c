// SPDX-License-Identifier: MIT
#pragma once

#include <bit>
#include <vector>

#include "hw/profile.h"
#include "hw/types.h"

namespace pinfold {

// What a TLB entry keeps of a walk. The tag is cached with it, so a descriptor that is
// retagged without an invalidation goes on being checked under its old tag.
struct Translation {
  Virt page;
  Phys frame;
  std::uint8_t size_shift;
  Tag tag;
  bool global;
  Asid asid;

  bool covers(Virt address) const { return (raw(address) ^ raw(page)) >> size_shift == 0; }
  bool serves(Asid current) const { return global || asid == current; }
  Phys operator()(Virt address) const { return frame + (raw(address) & low_bits(size_shift)); }
  bool operator==(const Translation&) const = default;
};

struct Invalidation {
  enum class Scope : std::uint8_t {
    Everything,
    Asid,         // spares global entries
    Page,         // of one ASID, or global
    PageAnyAsid,
  };

  Scope scope;
  bool broadcast = false;
  Virt address{};
  Asid asid = 0;

  bool by_page() const { return scope == Scope::Page || scope == Scope::PageAnyAsid; }
  bool removes(const Translation& entry) const;
};

// Set-associative, for any mix of page sizes; an entry's set is its page number, in pages of
// its own size. A set fills its empty ways first and then replaces them in turn, so a hit
// changes nothing.
class Tlb {
 public:
  explicit Tlb(TlbGeometry geometry);

  // The entry's slot, counted over all sets.
  std::optional<unsigned> find(Virt address, Asid asid) const;
  unsigned insert(const Translation& entry);
  const Translation& operator[](unsigned slot) const { return entries_[slot]; }
  void invalidate(const Invalidation& what);

 private:
  static constexpr std::uint64_t kEmpty = 0;

  static std::uint64_t key(Virt address, unsigned size_shift) {
    return (raw(address) & ~low_bits(size_shift)) | size_shift;
  }
  unsigned set_of(Virt address, unsigned size_shift) const {
    return (raw(address) >> size_shift) & set_mask_;
  }
  void invalidate_slots(unsigned first, unsigned count, const Invalidation& what);

  unsigned ways_;
  unsigned set_mask_;
  std::uint64_t size_shifts_ = 0;  // a bit for each page size that may be present
  std::vector<std::uint64_t> keys_;
  std::vector<Translation> entries_;
  struct Set {
    std::uint64_t empty_ways;
    unsigned next_victim;
  };
  std::vector<Set> sets_;
};

inline std::optional<unsigned> Tlb::find(Virt address, Asid asid) const {
  for (auto shifts = size_shifts_; shifts; shifts &= shifts - 1) {
    const unsigned shift = std::countr_zero(shifts);
    const auto wanted = key(address, shift);
    const unsigned first = set_of(address, shift) * ways_;
    for (unsigned slot = first; slot < first + ways_; ++slot) {
      if (keys_[slot] == wanted && entries_[slot].serves(asid)) return slot;
    }
  }
  return std::nullopt;
}

inline unsigned Tlb::insert(const Translation& entry) {
  const unsigned index = set_of(entry.page, entry.size_shift);
  Set& set = sets_[index];
  unsigned way = set.next_victim;
  if (set.empty_ways) {
    way = std::countr_zero(set.empty_ways);
    set.empty_ways &= set.empty_ways - 1;
  } else {
    set.next_victim = way + 1 == ways_ ? 0 : way + 1;
  }
  const unsigned slot = index * ways_ + way;
  keys_[slot] = key(entry.page, entry.size_shift);
  entries_[slot] = entry;
  size_shifts_ |= std::uint64_t{1} << entry.size_shift;
  return slot;
}

}  // namespace pinfold
