// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "hw/checker/checker.h"
#include "linux_symbols.h"

namespace pinfold::plugin {

// Tells the checker what an unchanged Linux is doing. It goes by the names of a few functions and
// by the system calls, and knows the layout of no structure.
class LinuxKernel final : public GuestKernel {
 public:
  LinuxKernel(LinuxSymbols symbols, const LinuxAbi& abi, const Ram& ram)
      : symbols_(std::move(symbols)), abi_(abi), ram_(ram) {}

  // The running core has come to an instruction that has an event.
  void observe(Checker& checker, unsigned core, Virt address);

  bool owns(Virt address) const override { return raw(address) >= abi_.kernel_base; }
  Context context_of(const Trace& trace) const override;
  std::optional<Extent> record_of(Phys frame, const Mmu& mmu) const override;
  bool frees(Virt code) const override {
    return symbols_.role_at(code) == LinuxSymbols::Role::Frees;
  }
  void restore_aged(Walk& walk, Virt address, Asid asid) const override;
  bool flushes_at_exit() const override { return abi_.flushes_at_exit; }
  bool has_asids_per_core() const override { return abi_.has_asids_per_core; }
  std::vector<Revocation> promises_of(const MappingCall& call) const override;

 private:
  void observe_system_call(Checker& checker, unsigned core) const;
  void observe_boot_frames();
  void observe_boot_pages();

  const LinuxSymbols symbols_;
  const LinuxAbi& abi_;
  const Ram ram_;
  // For each section of memory: where one of its frames has its struct page, and that frame's
  // number. The others' follow from the size of one.
  std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> pages_;
  std::uint64_t page_bytes_ = 0;
  std::optional<std::uint64_t> boot_frame_;
};

}  // namespace pinfold::plugin
