// SPDX-License-Identifier: MIT
// The columns of a trace, and their values.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinfold::replay {

enum Column {
  kCore,
  kProcess,
  kPool,
  kPages,
  kDomain,
  kVictim,
  kThread,
  kHint,
  kNow,
  kEvent,
  kHow,
  kIgnored
};

constexpr std::array<std::string_view, kIgnored> kColumnNames = {
    "core",   "process", "pool", "pages", "domain", "victim",
    "thread", "hint",    "now",  "event", "how"};

enum class Event {
  kEnter,
  kOpen,
  kClose,
  kExit,
  kSuspend,
  kResume,
  kMigrate,
  kWait,
  kRefuse,
  kStart,
  kEnd,
  kAhead,
};

// After the values of pf_flush.
enum How { kAtEntry = 4, kAtFault };

// In the order of Event, and of How.
inline constexpr std::string_view kEvents[] = {"enter",   "open",   "close",   "exit",
                                               "suspend", "resume", "migrate", "wait",
                                               "refuse",  "start",  "end",     "ahead"};
inline constexpr std::string_view kHows[] = {"auto", "page", "asid", "all", "entry", "fault"};

constexpr std::span<const std::string_view> words_of(Column column) {
  if (column == kEvent) return kEvents;
  return kHows;
}

constexpr int kEmpty = -1;

struct Row {
  uint64_t line;
  // By Column: a number, an Event, a How or kEmpty.
  std::array<int, kIgnored> values;
};

struct Layout {
  std::vector<Column> columns;
  // A space stands for any run of blanks.
  char delimiter = ',';
  uint64_t lines_before = 0;
  // The region that is tallied, as its marks spell it. Empty for the whole trace.
  std::string region = {};
};

}  // namespace pinfold::replay
