// SPDX-License-Identifier: GPL-2.0-or-later
#include "checking.h"

namespace pinfold::plugin {
namespace {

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

}  // namespace

void CheckerHost::report(const Leak& leak) {
  constexpr const char* kAccessNames[] = {"fetch", "read", "write"};
  if (reported_.size() == kMaxLeaks || !reported_.emplace(leak.core, leak.cached.page).second) {
    return;
  }
  out_ << std::boolalpha << R"({"core": )" << leak.core << R"(, "address": )" << raw(leak.address)
       << R"(, "access": ")" << kAccessNames[static_cast<unsigned>(leak.access)]
       << R"(", "granted": )" << leak.granted << R"(, "changed_on_core": )" << leak.change.core
       << R"(, "changed_at": )" << raw(leak.change.code) << R"(, "cached": )";
  write_entry(out_, leak.cached, leak.address);
  out_ << R"(, "current": )";
  write_entry(out_, leak.current, leak.address);
  out_ << '}' << std::endl;
}

QemuTimingLookup ask_checker(Checker& checker, unsigned core, Virt address,
                             QemuTimingAccessType type, std::uint64_t* frame) {
  const Access access = type == QEMU_TIMING_FETCH   ? Access::Fetch
                        : type == QEMU_TIMING_STORE ? Access::Store
                                                    : Access::Load;
  const Checker::Answer answer = checker.look_up(core, address, access);
  *frame = raw(answer.frame);
  switch (answer.kind) {
    case Checker::Answer::Tables: break;
    case Checker::Answer::TablesOnce: return QEMU_TIMING_WALK_ONCE;
    case Checker::Answer::Granted: return QEMU_TIMING_GRANT;
    case Checker::Answer::Closed: return QEMU_TIMING_CLOSED;
  }
  return QEMU_TIMING_WALK;
}

}  // namespace pinfold::plugin
