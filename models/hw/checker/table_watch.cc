// SPDX-License-Identifier: MIT
#include "hw/checker/table_watch.h"

namespace pinfold {

void TableWatch::add(const Walk& walk, unsigned first_step, Virt address) {
  const std::uint64_t per_line = sizeof(Bytes) / format_.descriptor_bytes;

  for (unsigned step = first_step; step < walk.steps && ram_.contains(walk.descriptors[step]);
       ++step) {
    const std::uint32_t offset = ram_.offset(walk.descriptors[step]) & ~low_bits(kLineShift);
    const auto [at, is_new] = lines_.try_emplace(offset);
    Line& line = at->second;
    if (is_new) {
      line.copy = read(offset);
      caches_.set_watched(offset, true);
    }
    // The page may have been another table since it was last walked.
    line.level = step;
    line.emptied = false;
    // GuestKernel::restore_aged() may add a step, for a second table of pages.
    line.shift = std::max<unsigned>(format_.level_shifts[step], kPageShift);
    line.start = Virt{raw(address) & -(per_line << line.shift)};
  }
}

std::span<const TableWatch::Descriptor> TableWatch::changes_in_line(std::uint64_t offset) {
  const std::uint32_t first = offset & ~low_bits(kLineShift), width = format_.descriptor_bytes;
  const auto found = lines_.find(first);
  if (found == lines_.end()) return {};
  Line& line = found->second;
  const Bytes now = read(first);
  const std::uint64_t bytes = std::uint64_t{1} << line.shift;

  changes_.clear();
  for (std::uint32_t at = 0; at < now.size(); at += width) {
    const std::uint64_t before = descriptor_in(line.copy, at);
    const bool differs = (before ^ descriptor_in(now, at)) & ~format_.walkers_bits;
    const bool is_upper = line.shift > kPageShift;
    if (differs || offset - (first + at) < width) {
      changes_.push_back({first + at, line.start + at / width * bytes, bytes, line.level, before,
                          differs && before && is_upper});
    }
  }
  line.copy = now;
  line.emptied |= now == Bytes{};
  return changes_;
}

std::optional<TableWatch::Range> TableWatch::emptied_line(std::uint64_t offset) const {
  const auto found = lines_.find(offset & ~low_bits(kLineShift));
  if (found == lines_.end() || !found->second.emptied) return std::nullopt;
  const Line& line = found->second;
  return Range{line.start, std::uint64_t{sizeof(Bytes) / format_.descriptor_bytes} << line.shift};
}

void TableWatch::forget_line(std::uint64_t offset) {
  const std::uint32_t first = offset & ~low_bits(kLineShift);
  lines_.erase(first);
  caches_.set_watched(first, false);
}

}  // namespace pinfold
