// SPDX-License-Identifier: GPL-2.0-or-later
// Joins the stale-entry checker to QEMU.
#pragma once

#include <fstream>
#include <set>

#include "hw/checker.h"
#include "qemu.h"

namespace pinfold::plugin {

// Writes each leak at once, as a line of JSON, since the guest may not live to end the run.
class CheckerHost final : public Checker::Host {
 public:
  static constexpr unsigned kMaxLeaks = 16;

  CheckerHost(const QemuTimingHost& qemu, const std::string& path) : qemu_(qemu), out_(path) {}

  std::uint64_t thread() override { return qemu_.thread(); }
  void forget_page(unsigned core, Virt page) override { qemu_.forget_page(core, raw(page)); }
  // Only the first for each core and page.
  void report(const Leak& leak) override;

 private:
  const QemuTimingHost& qemu_;
  std::ofstream out_;
  std::set<std::pair<unsigned, Virt>> reported_;
};

QemuTimingLookup ask_checker(Checker& checker, unsigned core, Virt address,
                             QemuTimingAccessType type, std::uint64_t* frame);

}  // namespace pinfold::plugin
