// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "hw/types.h"
#include "linux_abi.h"

namespace pinfold::plugin {

// The functions of Linux that mean something to the checker, found by name in a System.map.
class LinuxSymbols {
 public:
  // What it means that a core has come to a function's first instruction.
  enum class Event {
    Switch,
    Exit,
    Death,
    SystemCall,
    Signal,
    NewProgram,
    FlushRequest,
    BootFrames,
    BootPages
  };
  // What it means that a core is anywhere in a function.
  enum class Role { Frees, Interrupt, Reclaim };

  // Throws std::invalid_argument if the checker could not work with this kernel.
  LinuxSymbols(const std::string& system_map, const LinuxAbi& abi);

  std::optional<Event> event_at(Virt address) const;
  std::optional<Role> role_at(Virt address) const;

 private:
  std::unordered_map<Virt, Event> events_;
  // Each holds up to the next.
  std::map<Virt, std::optional<Role>> roles_;
};

}  // namespace pinfold::plugin
