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
    std::uint64_t page_number = ~std::uint64_t{0};
    std::uint64_t ram_minus_virtual = 0;
  };

  explicit MicroTlb(TlbGeometry geometry) : entries_(geometry), answers_of_(geometry.entries) {}

  // If this is true, `address` hits, and its offset in RAM is in `offset`.
  bool recall(Virt address, std::uint64_t& offset) const {
    const auto page_number = raw(address) >> kPageShift;
    const Answer& answer = answers_[page_number % answers_.size()];
    offset = raw(address) + answer.ram_minus_virtual;
    return answer.page_number == page_number;
  }

  void remember(unsigned slot, Virt address, std::uint64_t ram_offset) {
    const auto page_number = raw(address) >> kPageShift;
    const auto index = page_number % answers_.size();
    answers_[index] = {page_number, ram_offset - raw(address)};
    answers_of_[slot] |= std::uint64_t{1} << index;
    remembered_ |= std::uint64_t{1} << index;
  }

  // Needed whenever the ASID changes, or translation is switched on or off.
  void forget_answers() { forget(remembered_); }

  std::optional<unsigned> find(Virt address, Asid asid) const {
    return entries_.find(address, asid);
  }
  const Translation& operator[](unsigned slot) const { return entries_[slot]; }

  unsigned insert(const Translation& entry) {
    const unsigned slot = entries_.insert(entry);
    forget(std::exchange(answers_of_[slot], 0));
    return slot;
  }

  void invalidate(const Invalidation& what) {
    entries_.invalidate(what);
    forget_answers();
  }

 private:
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
