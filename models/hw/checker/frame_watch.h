// SPDX-License-Identifier: MIT
#pragma once

#include <map>

#include "hw/caches.h"
#include "hw/checker/shadow.h"

namespace pinfold {

// Watches the kernel's records of some frames, in order to see when they are freed.
class FrameWatch {
 public:
  struct Frame {
    std::uint64_t record_bytes;
    // The stale entries that lead to it. Some may have gone since.
    std::vector<std::weak_ptr<Staleness>> entries{};
  };

  FrameWatch(Caches& caches, const Shadow& shadow) : caches_(caches), shadow_(shadow) {}

  void add(GuestKernel::Extent record, const std::shared_ptr<Staleness>& entry);
  // Returns the frame whose record a store has written, with only those of its entries that are
  // still there, or null. A frame that has none left is no longer watched.
  Frame* written_at(std::uint64_t offset);

 private:
  void forget_gone_entries(Frame& frame) const;

  Caches& caches_;
  const Shadow& shadow_;
  std::map<std::uint64_t, Frame> frames_;  // by the offset of the record
};

}  // namespace pinfold
