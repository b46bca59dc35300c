// SPDX-License-Identifier: MIT
#pragma once

#include "hw/checker/entry.h"

namespace pinfold {

// Accesses through stale entries, made while an invalidation could still rightly follow. Each is
// kept until one does. It need not reach the entry: a kernel may let a core that has left the
// address space catch up when it comes back, and a later access would be a suspect again.
class Suspects {
 public:
  // Who issues an invalidation.
  struct Issuer {
    unsigned core;
    Phys root;
    const Thread* thread;
    // It is changing mappings itself, and only happens to cover the changes of others.
    bool incidental;
  };

  bool empty() const { return all_.empty(); }
  bool has(const Entry& entry) const;
  void add(const Entry& entry, Leak leak);

  void note_invalidation(const Invalidation& what, const Issuer& issuer);
  // The thread has asked the cores to invalidate its changes. Whichever flush comes first will do.
  void note_request(const Thread* changer);
  // Among those of this thread's changes. `test` is given the leak and its page tables.
  template <typename Test>
  void forget_if(const Thread* changer, Test test) {
    std::erase_if(all_, [&](const Suspect& each) {
      return each.is_by(changer) && test(each.leak, each.root);
    });
  }
  // Removes and returns those whose changes nobody is still at work on: of a process that has
  // ended, or of all. Its page tables and its ASID may come to stand for another, so from then on
  // only a broadcast or a request by a thread that made the change clears one of the rest.
  std::vector<Leak> convict(std::optional<Phys> ended);

 private:
  struct Suspect {
    Leak leak;
    Phys root;
    Changes changes;
    bool process_ended = false;
    bool requested = false;

    // Has this thread made one of the changes, in the call that it is still in?
    bool is_by(const Thread* thread) const {
      return std::ranges::any_of(
          changes, [&](const auto& each) { return each->is_by(thread) && !each->overdue(); });
    }
    bool is_of(const Entry& entry) const {
      return !process_ended && leak.core == entry.core && root == entry.root &&
             entry.cached.covers(leak.address);
    }
  };

  // Far more than a report lists. It bounds the memory and the time that a broken kernel takes.
  static constexpr std::size_t kMost = 256;

  std::vector<Suspect> all_;
};

}  // namespace pinfold
