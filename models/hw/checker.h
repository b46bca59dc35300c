// SPDX-License-Identifier: MIT
// The stale-entry checker.
//
// An entry is stale from the store that changes its descriptor until it is invalidated. Every
// kernel leaves a window between the two, so an access is a leak only if the stale entry allows
// it, the page tables do not, and each thread that changed it has been back in user mode.
// To load other tables under an ASID changes all of its entries, and leaves no such window.
//
// The modelled TLBs decide what the guest gets, as a board's would. The shadow, which evicts
// nothing, decides what is reported. Only pages that user mode can reach are followed.
#pragma once

#include "hw/shadow.h"
#include "hw/table_watch.h"

namespace pinfold {

class Machine;

struct Leak {
  unsigned core;
  Virt address;
  Access access;
  Translation cached;
  std::optional<Translation> current;
  Change change;
  bool granted;  // or else the modelled TLB had evicted the entry
};

class Checker {
 public:
  // The simulator, which must call look_up() for a page's first access after any invalidation.
  class Host {
   public:
    virtual ~Host() = default;
    // Names the running core's thread, alike in user and in kernel mode.
    virtual std::uint64_t thread() = 0;
    // Have that core's next access to the page go through look_up().
    virtual void forget_page(unsigned core, Virt page) = 0;
    virtual void report(const Leak& leak) = 0;
  };

  struct Answer {
    enum Kind {
      Tables,      // decide, from now on
      TablesOnce,  // decide this one access
      Granted,     // to `frame`, for this one access
      Closed,      // a domain or key fault
    } kind;
    Phys frame{};

    bool operator==(const Answer&) const = default;
  };

  Checker(Machine& machine, Host& host);

  Answer look_up(unsigned core, Virt address, Access access);
  void note_user_return(unsigned core);
  // Reports what was held back for threads that never returned.
  void finish();

  // From the cores. `cores` has a bit for each.
  [[gnu::noinline]] void note_store(unsigned core, std::uint64_t offset, Virt code);
  void note_context_write(unsigned core, Virt code) { context_writers_[core] = code; }
  void note_invalidation(std::uint32_t cores, const Invalidation& what);
  void note_faulted_page(unsigned core, const Invalidation& what);

 private:
  void admit(unsigned core, Virt address);
  Answer look_up_stale(Shadow::Entry& entry, Virt address, Access access);
  void follow(Shadow::Entry& entry, const Walk& walk);
  void follow_root(unsigned core);
  void revisit(Shadow::Entry& entry, Change change);
  bool overdue(const Change& change) const;
  void judge(const Leak& leak, std::span<const Change> changes);

  Machine& machine_;
  Host& host_;
  Shadow shadow_;
  TableWatch watch_;

  std::uint64_t order_ = 0;
  std::array<std::uint64_t, kMaxCores> last_user_return_{};
  std::array<Virt, kMaxCores> context_writers_{};

  struct Debt {
    std::uint64_t since;  // its first change
    std::optional<Leak> suspect;
  };
  // Threads that have made an entry stale, and have not been in user mode since.
  std::map<std::uint64_t, Debt> debts_;
};

}  // namespace pinfold
