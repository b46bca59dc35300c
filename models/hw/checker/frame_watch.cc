// SPDX-License-Identifier: MIT
#include "hw/checker/frame_watch.h"

namespace pinfold {

// Only the line of a record's first word is watched, which is where a kernel keeps its flags.
void FrameWatch::add(GuestKernel::Extent record, const std::shared_ptr<Staleness>& entry) {
  const auto [at, is_new] = frames_.try_emplace(record.start, Frame{record.bytes});
  if (is_new) caches_.set_watched(record.start, true);
  forget_gone_entries(at->second);
  at->second.entries.push_back(entry);
}

FrameWatch::Frame* FrameWatch::written_at(std::uint64_t offset) {
  auto at = frames_.upper_bound(offset);
  if (at == frames_.begin()) return nullptr;
  auto& [start, frame] = *--at;
  if (offset - start >= frame.record_bytes) return nullptr;

  forget_gone_entries(frame);
  if (!frame.entries.empty()) return &frame;

  const std::uint64_t line = start & ~low_bits(kLineShift);
  frames_.erase(at);
  at = frames_.lower_bound(line);
  if (at == frames_.end() || (at->first - line) >> kLineShift) caches_.set_watched(line, false);
  return nullptr;
}

void FrameWatch::forget_gone_entries(Frame& frame) const {
  std::erase_if(frame.entries, [&](const std::weak_ptr<Staleness>& each) {
    const auto stale = each.lock();
    return !stale || shadow_.flushed(stale->entry);
  });
}

}  // namespace pinfold
