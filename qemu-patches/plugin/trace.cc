// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace.h"

#include <pinfold/events.h>

#include <cstring>
#include <span>

namespace pinfold::plugin {
namespace {

constexpr const char* kKinds[] = {"start",   "end",  "enter", "exit",   "suspend", "resume",
                                  "migrate", "open", "wait",  "refuse", "close",   "ahead"};
constexpr const char* kOpens[] = {"entry", "fault"};
constexpr const char* kFlushes[] = {"auto", "page", "asid", "all"};

static_assert(std::size(kKinds) == SHREDS_EVENT_AHEAD + 1);

const char* name(std::span<const char* const> names, unsigned index) {
  return index < names.size() ? names[index] : "";
}

}  // namespace

DriverTrace::DriverTrace(const std::string& path) : out_(path) {
  out_ << "time,core,event,process,thread,pool,pages,domain,victim,how,hint,now" << std::endl;
}

void DriverTrace::add(Cycles time, unsigned core, const Marker& marker) {
  const auto bytes = marker.name();
  shreds_event event;
  if (!bytes || bytes->size() != sizeof event) return out_.setstate(std::ios::failbit);
  std::memcpy(&event, bytes->data(), sizeof event);

  out_ << time << ',' << core << ',' << name(kKinds, event.kind) << ',';
  for (const int field :
       {event.process, event.thread, event.pool, event.pages, event.domain, event.victim}) {
    if (field != SHREDS_EVENT_NONE) out_ << field;
    out_ << ',';
  }
  out_ << (event.kind == SHREDS_EVENT_START ? name(kOpens, event.how) : name(kFlushes, event.how));
  if (event.kind >= SHREDS_EVENT_OPEN) {
    out_ << ',' << event.hint << ',' << event.now << '\n';
  } else {
    out_ << ",,\n";
  }
}

void DriverTrace::mark_region(const std::string& region, bool begins) {
  constexpr const char* kDigits = "0123456789abcdef";
  out_ << "# region=";
  for (const unsigned char byte : region) out_ << kDigits[byte >> 4] << kDigits[byte & 15];
  out_ << (begins ? " begin\n" : " end\n");
}

}  // namespace pinfold::plugin
