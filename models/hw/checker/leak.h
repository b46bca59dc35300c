// SPDX-License-Identifier: MIT
#pragma once

#include "hw/checker/history.h"

namespace pinfold {

// Something relied on a change of the page tables while a core still had the old entry.
struct Leak {
  enum class Kind {
    Access,     // that the entry allowed, and the tables refuse or send elsewhere
    LostWrite,  // a store that left the page's dirty bit clear
    Free,       // of the frame, or of the page table, that the entry leads to
    Return,     // from a system call that had taken the page away
  };
  enum class Source { Tlb, WalkCache };

  struct Event {
    Kind kind;
    unsigned core;
    Trace trace;
  };

  Event event;
  Source source;
  // That holds the entry.
  unsigned core;
  Virt address;
  std::optional<Access> access;
  // For the kernel's own pages, the rights are the kernel's. For a freed table, this is the table.
  Translation cached;
  std::optional<Translation> current;
  std::shared_ptr<const Change> change;
  std::vector<History::Miss> missed;
  // The guest got the access. It does not if the modelled TLB has lost the entry.
  bool granted = false;
};

}  // namespace pinfold
