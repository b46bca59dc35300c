// SPDX-License-Identifier: MIT
// Reads the rows under a trace's header. The harness finds that header.
#pragma once

#include <istream>
#include <string_view>
#include <vector>

#include "replay/row.h"

namespace pinfold::replay {

class Rows {
 public:
  static constexpr ptrdiff_t kMaxRowBytes = 1 << 16;

  Rows(std::istream& in, Layout layout);

  // Skips empty rows and comments. False at the end. Throws a Refusal.
  bool next(Row& row);
  // Whether the last row lies in the layout's region.
  bool in_region() const { return depth_; }

 private:
  void refill();
  bool parse_any(Row& row);
  void note_mark(std::string_view comment);
  std::string_view field();
  int value(Column column, std::string_view text) const;

  std::istream& in_;
  const Layout layout_;
  std::vector<char> buffer_;
  // *end_ is a line feed, so that no scan has to look for the end.
  char *at_, *end_;
  uint64_t line_;
  // A region may be begun again before it ends.
  uint64_t depth_;
};

}  // namespace pinfold::replay
