// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <fstream>
#include <set>

#include "hw/checker/leak.h"

namespace pinfold::plugin {

// Writes each leak at once, as a line of JSON, since the guest may not live to end the run.
class LeakLog {
 public:
  static constexpr unsigned kMaxLeaks = 16;

  explicit LeakLog(const std::string& path) : out_(path) {}

  // Only the first for each core and page.
  void add(const Leak& leak, bool kernels_page);

 private:
  std::ofstream out_;
  std::set<std::pair<unsigned, Virt>> reported_;
};

}  // namespace pinfold::plugin
