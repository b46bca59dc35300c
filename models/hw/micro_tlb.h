// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <utility>

#include "hw/tlb.h"

namespace pinfold {

// A first-level TLB. It is consulted on every access, so it remembers its recent answers in a
// table with one probe. That table is no part of the modelled machine: it holds only what
// `entries` would say for the current ASID, and changes no count.
class MicroTlb {
 public:
  struct Answer {
    std::uint64_t page = std::uint64_t{1} << 63;  // is no architecture's
    std::uint64_t ram_minus_virtual = 0;
  };

  explicit MicroTlb(TlbGeometry geometry) : entries_(geometry), answers_of_(geometry.entries) {}

  // If this is true, `address` hits, and its offset in RAM is in `offset`. It is false if the
  // byte that lies `last_byte` further on is in another line.
  bool recall(Virt address, std::uint64_t& offset, unsigned last_byte = 0) const {
    constexpr std::uint64_t kLineInPage = low_bits(kPageShift) & ~low_bits(kLineShift);
    const Answer& answer = answers_[index_of(address)];
    offset = raw(address) + answer.ram_minus_virtual;
    return ((raw(address) & ~kLineInPage) + last_byte - answer.page) >> kLineShift == 0;
  }

  void remember(const Translation* entry, Virt address, std::uint64_t ram_offset) {
    const auto index = index_of(address);
    answers_[index] = {raw(address) & ~low_bits(kPageShift), ram_offset - raw(address)};
    answers_of_[entries_.slot_of(entry)] |= std::uint64_t{1} << index;
    remembered_ |= std::uint64_t{1} << index;
  }

  // Needed whenever the ASID changes, or translation is switched on or off.
  void forget_answers() { forget(remembered_); }

  const Translation* find(Virt address, Asid asid) const { return entries_.find(address, asid); }

  const Translation* insert(const Translation& entry) {
    const Translation* kept = entries_.insert(entry);
    forget(std::exchange(answers_of_[entries_.slot_of(kept)], 0));
    return kept;
  }

  void invalidate(const Invalidation& what) {
    entries_.invalidate(what);
    forget_answers();
  }

 private:
  static unsigned index_of(Virt address) { return (raw(address) >> kPageShift) % 64; }

  void forget(std::uint64_t indices) {
    remembered_ &= ~indices;
    for (; indices; indices &= indices - 1) answers_[std::countr_zero(indices)] = {};
  }

  std::array<Answer, 64> answers_;
  std::uint64_t remembered_ = 0;
  Tlb entries_;
  std::vector<std::uint64_t> answers_of_;  // per slot, at least the answers that came from it
};

}  // namespace pinfold
