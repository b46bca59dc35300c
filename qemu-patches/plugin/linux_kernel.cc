// SPDX-License-Identifier: GPL-2.0-or-later
#include "linux_kernel.h"

#include "registers.h"

namespace pinfold::plugin {
namespace {

using Event = LinuxSymbols::Event;
using Role = LinuxSymbols::Role;

// The guest's values, which are the same on every architecture.
constexpr std::uint64_t kProtWrite = 2, kMapFixed = 0x10, kRemapFixed = 2;
// MADV_DONTNEED, MADV_REMOVE, MADV_DONTNEED_LOCKED and MADV_GUARD_INSTALL.
constexpr std::uint64_t kDiscards[] = {4, 9, 24, 102};
// The struct pages of 128 MiB lie in one array, whichever memory model Linux has.
constexpr unsigned kSectionShift = 27 - kPageShift;

// Linux's own table on ARM: see arch/arm/include/asm/pgtable-2level.h.
constexpr std::uint64_t kOwnTableBytes = 2048;
constexpr std::uint32_t kValid = 1 << 0, kYoung = 1 << 1, kDirty = 1 << 6, kReadOnly = 1 << 7,
                        kUser = 1 << 8, kExecuteNever = 1 << 9, kNoAccess = 1 << 11;

std::uint64_t whole_pages(std::uint64_t bytes) {
  return (bytes + low_bits(kPageShift)) & ~low_bits(kPageShift);
}

}  // namespace

void LinuxKernel::observe(Checker& checker, unsigned core, Virt address) {
  switch (*symbols_.event_at(address)) {
    case Event::Switch:
      // If the first function has left its frames for a kernel thread, the second is not called.
      boot_frame_.reset();
      return checker.note_thread_switch(core, read_register(abi_.switched_threads[0]),
                                        read_register(abi_.switched_threads[1]));
    case Event::Exit: return checker.note_exit(core);
    case Event::Death: return checker.note_death(core);
    case Event::SystemCall: return observe_system_call(checker, core);
    case Event::Signal: return checker.note_signal(core);
    case Event::NewProgram: return checker.note_new_program(core);
    case Event::FlushRequest: return checker.note_flush_request(core);
    case Event::BootFrames: return observe_boot_frames();
    case Event::BootPages: return observe_boot_pages();
  }
}

void LinuxKernel::observe_system_call(Checker& checker, unsigned core) const {
  MappingCall call{read_register(abi_.call_number), {}};
  if (!std::ranges::count(abi_.call_numbers, call.number) &&
      !std::ranges::count(abi_.other_mapping_calls, call.number)) {
    return;
  }
  const auto [syndrome, mask, of_call] = abi_.syndrome;
  if (syndrome && (read_register(syndrome) & mask) != of_call) return;

  std::ranges::transform(abi_.call_arguments, call.arguments.begin(), read_register);
  checker.note_mapping_call(core, call);
}

// At boot, Linux hands each run of frames to its allocator: by its number to one function, which
// passes its struct page on to another. Older releases give the first function both.
void LinuxKernel::observe_boot_frames() {
  const std::uint64_t first = read_register(abi_.arguments[0]);
  boot_frame_ = owns(Virt{first}) ? read_register(abi_.arguments[1]) : first;
}

void LinuxKernel::observe_boot_pages() {
  if (!boot_frame_) return;
  const std::uint64_t number = *std::exchange(boot_frame_, std::nullopt);
  const std::uint64_t page = read_register(abi_.arguments[0]);
  const auto [at, is_new] = pages_.try_emplace(number >> kSectionShift, page, number);
  if (const auto [first_page, first] = at->second; number > first) {
    page_bytes_ = (page - first_page) / (number - first);
  }
}

std::optional<GuestKernel::Extent> LinuxKernel::record_of(Phys frame, const Mmu& mmu) const {
  const std::uint64_t number = raw(frame) >> kPageShift;
  if (!ram_.contains(frame) || !page_bytes_) return std::nullopt;

  // A kernel that sets some sections up later has one array for all of them.
  const auto section = pages_.find(number >> kSectionShift);
  const auto [first_page, first] = (section == pages_.end() ? pages_.begin() : section)->second;
  const Virt page{first_page + (number - first) * page_bytes_};
  const auto translation = mmu.walk(page, ram_).translation;
  if (!translation || !ram_.contains((*translation)(page))) return std::nullopt;
  return Extent{ram_.offset((*translation)(page)), page_bytes_};
}

GuestKernel::Context LinuxKernel::context_of(const Trace& trace) const {
  for (const Virt code : trace) {
    const auto role = symbols_.role_at(code);
    if (role == Role::Interrupt) return Context::Interrupt;
    if (role == Role::Reclaim) return Context::Reclaim;
  }
  return Context::Thread;
}

void LinuxKernel::restore_aged(Walk& walk, Virt address, Asid asid) const {
  if (!abi_.keeps_own_tables || walk.steps != 2 || owns(address)) return;
  const Phys at{raw(walk.descriptors[1]) - kOwnTableBytes};
  const auto own = ram_.read<std::uint32_t>(at);
  if ((own & (kValid | kYoung | kUser | kNoAccess)) != (kValid | kUser)) return;

  const bool writable = (own & (kDirty | kReadOnly)) == kDirty;
  walk.descriptors[walk.steps++] = at;
  walk.translation = {.page = Virt{raw(address) & ~low_bits(kPageShift)},
                      .frame = Phys{own & ~low_bits(kPageShift)},
                      .size_shift = kPageShift,
                      .tag = static_cast<Tag>(walk.values[0] >> 5 & 15),
                      .global = false,
                      .asid = asid,
                      .user_rights = static_cast<Rights>(
                          right_to(Access::Load) | (writable ? right_to(Access::Store) : 0) |
                          (own & kExecuteNever ? 0 : right_to(Access::Fetch)))};
}

std::vector<Revocation> LinuxKernel::promises_of(const MappingCall& call) const {
  const auto [pointer, length, third, fourth] = call.arguments;
  // Where a pointer may have a tag in its top byte, these calls ignore that.
  const std::uint64_t address = pointer & low_bits(56);
  const std::uint64_t result = read_register(abi_.call_result);
  const auto revoked_if = [&](bool did, Rights left = 0, std::uint64_t kept = 0) {
    const Revocation revocation{Virt{address + kept}, whole_pages(length) - kept, left};
    return did ? std::vector{revocation} : std::vector<Revocation>{};
  };

  switch (std::ranges::find(abi_.call_numbers, call.number) - abi_.call_numbers.begin()) {
    case LinuxAbi::Mmap: return revoked_if(fourth & kMapFixed && result == address);
    case LinuxAbi::Munmap: return revoked_if(result == 0);
    case LinuxAbi::Mprotect:
    case LinuxAbi::PkeyMprotect:
      // A page that allows anything may allow reads and fetches.
      return revoked_if(result == 0 && !(third & kProtWrite),
                        third ? right_to(Access::Load) | right_to(Access::Fetch) : 0);
    case LinuxAbi::Madvise: return revoked_if(result == 0 && std::ranges::count(kDiscards, third));
    case LinuxAbi::Mremap: {
      if (result == address) return revoked_if(third < length, 0, whole_pages(third));
      // An error is no multiple of a page.
      auto promises = revoked_if(result == whole_pages(result) && result);
      if (!promises.empty() && fourth & kRemapFixed) {
        promises.push_back({Virt{result}, whole_pages(third), 0});
      }
      return promises;
    }
    default: return {};
  }
}

}  // namespace pinfold::plugin
