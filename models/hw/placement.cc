// SPDX-License-Identifier: MIT
#include "hw/placement.h"

#include "hw/replacement.h"

namespace pinfold {

Placement::Part Placement::part_of(const Block& block, const Block& previous) const {
  const bool falls_through = block.start == previous.end;
  const bool resumes = previous.branch == Branch::Return || previous.leaves_exception ||
                       previous.privileged != block.privileged;
  const bool is_called = is_call(previous.branch) && !falls_through;
  const auto from = parts_.find(previous.offset);
  const bool goes_on = !is_called && !resumes && from != parts_.end();
  const Part fresh{block.offset, goes_on ? from->second.origin : block.offset};

  const auto after = parts_.upper_bound(block.offset);
  if (after == parts_.begin()) return fresh;
  const auto [nearest, part] = *std::prev(after);
  if (nearest == block.offset) return part;
  if (is_called || (nearest ^ block.offset) >> kPageShift) return fresh;
  return falls_through || resumes || fresh.origin == part.origin ? part : fresh;
}

void Placement::add(Block& block, std::uint32_t offset, const Block& previous) {
  block.offset = offset;
  const Part part = part_of(block, previous);
  block.entry = part.entry;
  parts_.emplace(offset, part);
  place(block);
}

void Placement::place(Block& block) const {
  block.displacement =
      seed_ == kAsLinked ? 0 : scramble(scramble(seed_) + block.entry) & -alignment_;
  block.signature = signature_of(block.placed_end());
}

}  // namespace pinfold
