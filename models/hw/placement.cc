// SPDX-License-Identifier: MIT
#include "hw/placement.h"

#include "hw/replacement.h"

namespace pinfold {

std::uint32_t Placement::entry_of(const Block& block, const Block& previous) const {
  const auto after = entries_.upper_bound(block.offset);
  if (after == entries_.begin()) return block.offset;
  const auto [nearest, entry] = *std::prev(after);
  if (nearest == block.offset) return entry;
  if ((nearest ^ block.offset) >> kPageShift) return block.offset;

  const bool falls_through = block.start == previous.end;
  if (is_call(previous.branch) && !falls_through) return block.offset;
  const bool resumes = previous.branch == Branch::Return || previous.leaves_exception ||
                       previous.privileged != block.privileged;
  return falls_through || resumes || previous.entry == entry ? entry : block.offset;
}

void Placement::add(Block& block, std::uint32_t offset, const Block& previous) {
  block.offset = offset;
  block.entry = entry_of(block, previous);
  entries_.emplace(offset, block.entry);
  place(block);
}

void Placement::place(Block& block) const {
  block.displacement =
      seed_ == kAsLinked ? 0 : scramble(scramble(seed_) + block.entry) & -alignment_;
  block.signature = signature_of(block.placed_end());
}

}  // namespace pinfold
