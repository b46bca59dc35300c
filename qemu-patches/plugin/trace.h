// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <fstream>
#include <string>

#include "hw/types.h"
#include "marker.h"

namespace pinfold::plugin {

// Writes the driver's events in the order in which they happen, as docs/guide/replay.md describes.
class DriverTrace {
 public:
  explicit DriverTrace(const std::string& path);

  void add(Cycles time, unsigned core, const Marker& marker);
  // Writes a comment among the rows, which a reader that knows no regions skips.
  void mark_region(const std::string& region, bool begins);
  // False if anything could not be written.
  bool flush() { return out_.flush().good(); }

 private:
  std::ofstream out_;
};

}  // namespace pinfold::plugin
