// SPDX-License-Identifier: GPL-2.0-or-later
// Joins the stale-entry checker to QEMU.
#pragma once

#include "leak_log.h"
#include "linux_kernel.h"
#include "qemu.h"

namespace pinfold::plugin {

class CheckerHost final : public Checker::Host {
 public:
  CheckerHost(const QemuTimingHost& qemu, LinuxKernel kernel, const std::string& leaks)
      : qemu_(qemu), kernel_(std::move(kernel)), log_(leaks) {}

  LinuxKernel& kernel() override { return kernel_; }
  void forget_page(unsigned core, Virt page) override { qemu_.forget_page(core, raw(page)); }
  void report(const Leak& leak) override { log_.add(leak, kernel_.owns(leak.address)); }

 private:
  const QemuTimingHost& qemu_;
  LinuxKernel kernel_;
  LeakLog log_;
};

QemuTimingLookup ask_checker(Checker& checker, unsigned core, Virt address,
                             QemuTimingAccessType type, std::uint64_t* frame);

}  // namespace pinfold::plugin
