// SPDX-License-Identifier: GPL-2.0-or-later
#include "report.h"

#include <pinfold/marker.h>

namespace pinfold::plugin {
namespace {

constexpr const char* kGuestNames[] = PINFOLD_COUNTER_NAMES;
static_assert(std::size(kGuestNames) <= kGuestCounters);

std::string hex(const std::string& bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) {
    digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  }
  return digits;
}

template <typename Items, typename Write>
void write_separated(std::ostream& out, const Items& items, Write write) {
  const char* separator = "";
  for (const auto& item : items) {
    out << std::exchange(separator, ", ");
    write(item);
  }
}

void write_region(std::ostream& out, const Region& region, bool balanced) {
  out << R"({"balanced": )" << balanced << R"(, "cycles": )" << region.cycles()
      << R"(, "per_core": [)";
  write_separated(out, region.per_core(), [&](const Counters& counters) {
    out << '{';
    write_separated(out, kCounterFields, [&](const auto& field) {
      out << '"' << field.first << R"(": )" << counters.*field.second;
    });
    for (unsigned i = 0; i < std::size(kGuestNames); ++i) {
      out << R"(, ")" << kGuestNames[i] << R"(": )" << counters.guest[i];
    }
    out << '}';
  });
  out << "]}";
}

}  // namespace

Report::Named* Report::find(const std::string& name) {
  if (named_.size() < kMaxRegions || named_.contains(name)) return &named_[name];
  count_ignored_mark();
  return nullptr;
}

void Report::begin(const std::string& name, Cycles now) {
  if (Named* named = find(name)) named->region.begin(machine_, now);
}

void Report::end(const std::string& name, Cycles now) {
  if (Named* named = find(name)) named->ended_unopened |= !named->region.end(machine_, now);
}

void Report::write(std::ostream& out) const {
  out << std::boolalpha << R"({"miscounted": )" << miscounted_ << R"(, "ignored_marks": )"
      << ignored_marks_ << R"(, "program": )";
  write_region(out, program_, !program_.open());
  out << R"(, "regions": {)";
  write_separated(out, named_, [&](const auto& entry) {
    const auto& [name, named] = entry;
    out << '"' << hex(name) << R"(": )";
    write_region(out, named.region, !named.region.open() && !named.ended_unopened);
  });
  out << "}}\n";
}

}  // namespace pinfold::plugin
