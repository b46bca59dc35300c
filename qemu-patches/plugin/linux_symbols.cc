// SPDX-License-Identifier: GPL-2.0-or-later
#include "linux_symbols.h"

#include <algorithm>
#include <fstream>
#include <stdexcept>
#include <vector>

namespace pinfold::plugin {
namespace {

using Event = LinuxSymbols::Event;
using Role = LinuxSymbols::Role;

struct Entry {
  std::string_view name;
  Event event;
  bool needed = true;
};

// A release has only some of these, and the compiler inlines others.
constexpr std::pair<std::string_view, Role> kRolesByPrefix[] = {
    {"free_pages_prepare", Role::Frees},
    {"__free_pages_prepare", Role::Frees},
    {"free_pcp_prepare", Role::Frees},
    {"free_unref_", Role::Frees},
    {"free_frozen_page", Role::Frees},
    {"__free_frozen_page", Role::Frees},
    {"__free_pages_ok", Role::Frees},
    {"free_huge_folio", Role::Frees},
    {"free_huge_page", Role::Frees},
    {"handle_softirqs", Role::Interrupt},
    {"__do_softirq", Role::Interrupt},
    {"__hrtimer_run_queues", Role::Interrupt},
    {"hrtimer_interrupt", Role::Interrupt},
    {"__handle_irq_event_percpu", Role::Interrupt},
    {"__flush_smp_call_function_queue", Role::Interrupt},
    {"try_to_unmap_one", Role::Reclaim},
    {"try_to_migrate_one", Role::Reclaim},
    {"vmemmap_remap_pte", Role::Reclaim},
};

std::optional<Role> role_of(std::string_view name) {
  for (const auto& [prefix, role] : kRolesByPrefix) {
    if (name.starts_with(prefix)) return role;
  }
  return std::nullopt;
}

}  // namespace

LinuxSymbols::LinuxSymbols(const std::string& system_map, const LinuxAbi& abi) {
  std::vector<Entry> entries = {
      {abi.switch_function, Event::Switch},
      {"do_exit", Event::Exit},
      {"do_task_dead", Event::Death},
      {abi.call_entry, Event::SystemCall},
      {"signal_setup_done", Event::Signal},
      {"begin_new_exec", Event::NewProgram},
      {"memblock_free_pages", Event::BootFrames},
      {"__free_pages_core", Event::BootPages},
      // On ARM, a mitigation of Spectre takes the place of the usual entry.
      {"vector_bhb_loop8_swi", Event::SystemCall, false},
      {"vector_bhb_bpiall_swi", Event::SystemCall, false},
      // Only x86 has these.
      {"flush_tlb_mm_range", Event::FlushRequest, false},
      {"arch_tlbbatch_flush", Event::FlushRequest, false},
  };

  std::ifstream file(system_map);
  std::optional<Role> last;
  // A line is an address, a letter for the kind, and a name.
  for (std::string line; std::getline(file, line);) {
    const std::string_view name = std::string_view(line).substr(line.rfind(' ') + 1);
    const auto address = [&] { return Virt{std::stoull(line, nullptr, 16)}; };
    if (const auto entry = std::ranges::find(entries, name, &Entry::name); entry != entries.end()) {
      events_[address()] = entry->event;
      entry->needed = false;
    }
    if (const auto role = role_of(name); role != last) roles_[address()] = last = role;
  }
  if (const auto lacks = std::ranges::find(entries, true, &Entry::needed); lacks != entries.end()) {
    throw std::invalid_argument("the checker needs the kernel's function " +
                                std::string(lacks->name) + ". Run with --checker off");
  }
}

std::optional<Event> LinuxSymbols::event_at(Virt address) const {
  const auto at = events_.find(address);
  return at == events_.end() ? std::nullopt : std::optional(at->second);
}

std::optional<Role> LinuxSymbols::role_at(Virt address) const {
  const auto after = roles_.upper_bound(address);
  return after == roles_.begin() ? std::nullopt : std::prev(after)->second;
}

}  // namespace pinfold::plugin
