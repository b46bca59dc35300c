// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "qemu.h"

namespace pinfold::plugin {

// Lets many runs share one boot. For each line of standard input, this copies the machine and
// returns in the copy. The original waits for it, and never goes on.
//
// It prints "pinfold: booted" at first, and "pinfold: ended STATUS CPU_SECONDS PEAK_KIB" after each
// copy, where the status is that of wait().
void make_copies(const QemuTimingHost& host);

}  // namespace pinfold::plugin
