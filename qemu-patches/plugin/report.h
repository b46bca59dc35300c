// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <map>
#include <ostream>
#include <string>

#include "hw/region.h"

namespace pinfold::plugin {

// The regions that a guest marked, and what was wrong with its marks.
class Report {
 public:
  // A guest that makes up names in a loop must not exhaust the host.
  static constexpr unsigned kMaxRegions = 1024;

  explicit Report(const Machine& machine) : machine_(machine) {}

  void begin(const std::string& name, Cycles now);
  void end(const std::string& name, Cycles now);
  Region& program() { return program_; }
  void count_ignored_mark() { ++ignored_marks_; }
  void set_miscounted() { miscounted_ = true; }

  // As JSON. Names are the guest's bytes, so they are given in hexadecimal.
  void write(std::ostream& out) const;

 private:
  struct Named {
    Region region;
    bool ended_unopened = false;
  };

  Named* find(const std::string& name);

  const Machine& machine_;
  Region program_;
  std::map<std::string, Named> named_;
  std::uint64_t ignored_marks_ = 0;
  bool miscounted_ = false;
};

}  // namespace pinfold::plugin
