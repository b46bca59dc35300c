// SPDX-License-Identifier: MIT
#pragma once

#include <array>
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
  Rights user_rights = 0;

  bool covers(Virt address) const { return (raw(address) ^ raw(page)) >> size_shift == 0; }
  bool serves(Asid current) const { return global || asid == current; }
  Phys operator()(Virt address) const { return frame + (raw(address) & low_bits(size_shift)); }
  // To an aligned run of 2 to the power `shift` such pages.
  Translation widened(unsigned shift) const {
    Translation run = *this;
    run.size_shift += shift;
    run.page = Virt{raw(page) & ~low_bits(run.size_shift)};
    run.frame = Phys{raw(frame) & ~low_bits(run.size_shift)};
    return run;
  }
  bool operator==(const Translation&) const = default;
};

struct Invalidation {
  enum class Scope : std::uint8_t {
    Everything,
    EveryAsid,  // spares global entries
    Asid,       // and so does this
    Page,       // of one ASID, or global
    PageAnyAsid,
  };

  Scope scope;
  bool broadcast = false;
  Virt address{};
  Asid asid = 0;
  // It leaves the walk cache alone.
  bool last_level = false;

  static Invalidation of_page(Virt address, Asid asid) {
    return {.scope = Scope::Page, .address = address, .asid = asid};
  }

  bool by_page() const { return scope == Scope::Page || scope == Scope::PageAnyAsid; }
  bool removes(const Translation& entry) const;
};

// Set-associative, for any mix of page sizes; an entry's set is its page number, in pages of
// its own size. A set fills its empty ways first and then replaces them in turn, so a hit
// changes nothing.
class Tlb {
 public:
  // With `splits_pages`, an entry serves only the 4 KiB of its page that were asked for.
  explicit Tlb(TlbGeometry geometry, bool splits_pages = false);

  // Null for a miss.
  const Translation* find(Virt address, Asid asid) const;
  const Translation* insert(const Translation& entry) { return insert(entry, entry.page); }
  const Translation* insert(const Translation& entry, Virt address);
  // Counted over all sets.
  unsigned slot_of(const Translation* entry) const { return entry - entries_.data(); }
  void invalidate(const Invalidation& what);

 private:
  static constexpr std::uint64_t kEmpty = 0;

  static std::uint64_t key(Virt address, unsigned size_shift) {
    return (raw(address) & ~low_bits(size_shift)) | size_shift;
  }
  unsigned set_of(Virt address, unsigned size_shift) const {
    return (raw(address) >> size_shift) & set_mask_;
  }
  static std::uint8_t bucket_of(std::uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 56; }
  void clear(unsigned slot);
  void invalidate_set(unsigned set, const Invalidation& what);

  unsigned ways_;
  unsigned set_mask_;
  bool splits_pages_;
  // Most lookups that will miss are told so by these, and search nothing.
  std::uint64_t size_shifts_ = 0;  // a bit for each page size that is present
  std::array<std::uint32_t, 64> entries_of_size_{};
  std::array<std::uint32_t, 256> entries_in_bucket_{};

  std::vector<std::uint64_t> keys_;
  std::vector<Translation> entries_;
  struct Set {
    std::uint64_t empty_ways;
    unsigned next_victim;
  };
  std::vector<Set> sets_;
};

inline const Translation* Tlb::find(Virt address, Asid asid) const {
  for (auto shifts = size_shifts_; shifts; shifts &= shifts - 1) {
    const unsigned shift = std::countr_zero(shifts);
    const auto wanted = key(address, shift);
    if (!entries_in_bucket_[bucket_of(wanted)]) continue;
    const unsigned first = set_of(address, shift) * ways_;
    for (unsigned slot = first; slot < first + ways_; ++slot) {
      if (keys_[slot] == wanted && entries_[slot].serves(asid)) return &entries_[slot];
    }
  }
  return nullptr;
}

inline void Tlb::clear(unsigned slot) {
  const unsigned shift = keys_[slot] & low_bits(kPageShift);
  if (--entries_of_size_[shift] == 0) size_shifts_ &= ~(std::uint64_t{1} << shift);
  --entries_in_bucket_[bucket_of(keys_[slot])];
  keys_[slot] = kEmpty;
}

inline const Translation* Tlb::insert(const Translation& entry, Virt address) {
  const unsigned shift = splits_pages_ ? kPageShift : entry.size_shift;
  const unsigned index = set_of(address, shift);
  Set& set = sets_[index];
  unsigned way = set.next_victim;
  if (set.empty_ways) {
    way = std::countr_zero(set.empty_ways);
    set.empty_ways &= set.empty_ways - 1;
  } else {
    set.next_victim = way + 1 == ways_ ? 0 : way + 1;
    clear(index * ways_ + way);
  }
  const unsigned slot = index * ways_ + way;
  keys_[slot] = key(address, shift);
  entries_[slot] = entry;
  ++entries_in_bucket_[bucket_of(keys_[slot])];
  ++entries_of_size_[shift];
  size_shifts_ |= std::uint64_t{1} << shift;
  return &entries_[slot];
}

}  // namespace pinfold
