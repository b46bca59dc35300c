// SPDX-License-Identifier: GPL-2.0-or-later
#include "leak_log.h"

#include <iomanip>
#include <utility>

namespace pinfold::plugin {
namespace {

// In the order of their enumerations.
constexpr const char* kKinds[] = {"access", "lost write", "free", "return"};
constexpr const char* kAccesses[] = {"fetch", "read", "write"};
constexpr const char* kScopes[] = {"everything", "every asid", "asid", "page", "page in any asid"};
constexpr const char* kReasons[] = {"too early",     "other core",    "other asid", "other page",
                                    "spares global", "not completed", "last level"};

auto name(const auto& names, auto value) {
  return std::quoted(names[static_cast<unsigned>(value)]);
}

void write_entry(std::ostream& out, const std::optional<Translation>& entry, Virt address) {
  if (!entry) {
    out << "null";
    return;
  }
  auto letter = [&](Access access, char yes) {
    return entry->user_rights & right_to(access) ? yes : '-';
  };
  out << R"({"tag": )" << +entry->tag << R"(, "physical": )" << raw((*entry)(address))
      << R"(, "rights": ")" << letter(Access::Load, 'r') << letter(Access::Store, 'w')
      << letter(Access::Fetch, 'x') << R"("})";
}

void write_trace(std::ostream& out, std::span<const Virt> trace) {
  const char* separator = "";
  out << '[';
  for (const Virt code : trace) {
    if (raw(code)) out << std::exchange(separator, ", ") << raw(code);
  }
  out << ']';
}

void write_misses(std::ostream& out, std::span<const History::Miss> misses) {
  const char* separator = "";
  out << '[';
  for (const auto& [issued, reason] : misses) {
    out << std::exchange(separator, ", ") << R"({"core": )" << issued.core << R"(, "scope": )"
        << name(kScopes, issued.what.scope) << R"(, "broadcast": )" << issued.what.broadcast
        << R"(, "address": )" << raw(issued.what.address) << R"(, "asid": )" << issued.what.asid
        << R"(, "reason": )" << name(kReasons, reason) << R"(, "stack": )";
    write_trace(out, issued.trace);
    out << '}';
  }
  out << ']';
}

}  // namespace

void LeakLog::add(const Leak& leak, bool kernels_page) {
  if (reported_.size() == kMaxLeaks || !reported_.emplace(leak.core, leak.cached.page).second) {
    return;
  }
  const bool in_walk_cache = leak.source == Leak::Source::WalkCache;
  out_ << std::boolalpha << R"({"kind": )" << name(kKinds, leak.event.kind) << R"(, "core": )"
       << leak.core << R"(, "address": )" << raw(leak.address) << R"(, "asid": )"
       << leak.cached.asid << R"(, "walk_cache": )" << in_walk_cache << R"(, "kernel_page": )"
       << kernels_page << R"(, "granted": )" << leak.granted << R"(, "seen_on_core": )"
       << leak.event.core << R"(, "changed_on_core": )" << leak.change->core
       << R"(, "changed_at": )" << raw(leak.change->trace.front());
  if (leak.access) out_ << R"(, "access": )" << name(kAccesses, *leak.access);
  write_entry(out_ << R"(, "cached": )", leak.cached, leak.address);
  write_entry(out_ << R"(, "current": )", leak.current, leak.address);
  write_trace(out_ << R"(, "stack": )", leak.event.trace);
  write_trace(out_ << R"(, "change_stack": )", leak.change->trace);
  write_misses(out_ << R"(, "missed": )", leak.missed);
  out_ << '}' << std::endl;
}

}  // namespace pinfold::plugin
