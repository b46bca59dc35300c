// SPDX-License-Identifier: MIT
#include "hw/table_watch.h"

namespace pinfold {

void TableWatch::add(const Walk& walk, Virt address) {
  const std::uint64_t per_line = sizeof(Bytes) / format_.descriptor_bytes;

  for (unsigned step = 0; step < walk.steps && ram_.contains(walk.descriptors[step]); ++step) {
    const std::uint32_t offset = ram_.offset(walk.descriptors[step]) & ~low_bits(kLineShift);
    const auto [at, is_new] = lines_.try_emplace(offset);
    Line& line = at->second;
    if (is_new) {
      line.copy = read(offset);
      caches_.set_watched(offset, true);
    }
    // The page may have been another table since it was last walked.
    line.shift = format_.level_shifts[step];
    line.start = Virt{raw(address) & -(per_line << line.shift)};
  }
}

std::span<const TableWatch::Descriptor> TableWatch::changes_in_line(std::uint64_t offset) {
  const std::uint32_t first = offset & ~low_bits(kLineShift), width = format_.descriptor_bytes;
  Line& line = lines_.at(first);
  const Bytes now = read(first);
  const std::uint64_t bytes = std::uint64_t{1} << line.shift;

  changes_.clear();
  for (std::uint32_t at = 0; at < now.size(); at += width) {
    if (std::memcmp(&now[at], &line.copy[at], width)) {
      changes_.push_back({first + at, line.start + at / width * bytes, bytes});
    }
  }
  line.copy = now;

  // A table is emptied before it is freed, and must not slow its page's next user down.
  if (now == Bytes{}) {
    lines_.erase(first);
    caches_.set_watched(first, false);
  }
  return changes_;
}

}  // namespace pinfold
