// SPDX-License-Identifier: GPL-2.0-or-later
#include "checking.h"

namespace pinfold::plugin {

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
