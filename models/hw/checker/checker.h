// SPDX-License-Identifier: MIT
// The stale-entry checker. docs/reference/checker.md gives its rules.
//
// An entry is stale from the store that changes its descriptor until it is invalidated. Every
// kernel leaves a window between the two. A leak is something that relies on the change within it.
//
// The modelled TLBs decide what the guest gets, as a board's would. The shadow, which evicts
// nothing, decides what is reported.
#pragma once

#include <functional>
#include <unordered_map>

#include "hw/checker/frame_watch.h"
#include "hw/checker/slow_motion.h"
#include "hw/checker/suspects.h"
#include "hw/checker/table_watch.h"

namespace pinfold {

class Machine;

class Checker {
 public:
  // The simulator, which must call look_up() for a page's first access after any invalidation, and
  // for the first store to a page that is clean.
  class Host {
   public:
    virtual ~Host() = default;
    virtual GuestKernel& kernel() = 0;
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

  // From the simulator.
  Answer look_up(unsigned core, Virt address, Access access);
  // Threads are named by any number that no other living thread has.
  void note_thread_switch(unsigned core, std::uint64_t from, std::uint64_t to);
  void note_exit(unsigned core);
  void note_death(unsigned core) { cores_[core].thread_died = true; }
  void note_mapping_call(unsigned core, const MappingCall& call);
  // A signal's handler comes first, and hides how the call has ended.
  void note_signal(unsigned core) { cores_[core].thread->call.reset(); }
  // The thread is about to run another program.
  void note_new_program(unsigned core);
  // The kernel has asked for an invalidation, which it may put off for cores that do not need it.
  void note_flush_request(unsigned core);
  // The core has waited for its broadcasts to take effect.
  void note_completion(unsigned core);
  // Reports the accesses that no invalidation has followed.
  void finish();

  // From now on, a simulator that asks delay() before each block widens the windows of races.
  void hunt(std::uint64_t seed) { slow_motion_.emplace(cores_.size(), seed); }
  Cycles delay(unsigned core) { return slow_motion_->take_delay(core); }

  // From the cores.
  [[gnu::noinline]] void note_store(unsigned core, std::uint64_t offset);
  void note_fault(unsigned core) { cores_[core].thread->faulted |= cores_[core].in_user_mode; }
  void note_kernel_entry(unsigned core);
  void note_user_return(unsigned core);
  void note_context_write(unsigned core);
  // `switches` says that it is part of loading other page tables.
  void note_invalidation(unsigned core, const Invalidation& what, bool switches);
  void note_faulted_page(unsigned core, const Invalidation& what);

  std::size_t entries() const { return shadow_.size(); }

 private:
  struct Broadcast {
    Invalidation what;
    std::uint64_t shadow_time;
    bool incidental;
  };

  struct CoreState {
    std::shared_ptr<Thread> thread;
    bool thread_died = false;
    bool in_user_mode = false;
    Virt context_writer{};
    // That no barrier has completed yet.
    std::vector<Broadcast> broadcasts{};
    // By ASID, the entries that will be leaks if they are still there in user mode.
    std::unordered_map<Asid, std::vector<std::weak_ptr<Staleness>>> relied_on{};
  };

  const Mmu& mmu(unsigned core) const;
  Trace trace(unsigned core) const;

  // In checker.cc: threads and invalidations.
  void run_thread(unsigned core, std::shared_ptr<Thread> thread);
  // Does any thread still run a program under these page tables, and under this ASID if given?
  bool is_in_use(Phys root, std::optional<Asid> asid = std::nullopt) const;
  bool is_owed_invalidation(const Entry& entry) const;
  void clear_suspects(unsigned core, const Invalidation& what, bool incidental);
  bool awaits_completion(const Entry& entry) const;
  void offer_slow_motion(unsigned core, SlowMotion::Cue cue);

  // In tables.cc: how entries come to be, and become stale.
  Walk walk(unsigned core, Phys root, Virt address, Asid asid, const Path& path = {}) const;
  Entry* admit(unsigned core, Virt address);
  Entry* admit_through_walk_cache(unsigned core, Virt address);
  void follow(Entry& entry, const Walk& walk);
  void follow_root(unsigned core);
  using MakeChange = std::function<std::shared_ptr<const Change>()>;
  void revisit(Entry& entry, const MakeChange& change);
  void revisit_walk_caches(const TableWatch::Descriptor& changed, const MakeChange& change);
  bool may_be_restored(unsigned core, TableWatch::Range line);
  void forget_undone_changes(unsigned core);
  void make_stale(Entry& entry);
  void add_change(Entry& entry, std::shared_ptr<const Change> change);
  void watch_frame(Entry& entry);

  // In rules.cc: what is a leak.
  Answer look_up_stale(Entry& entry, Virt address, Access access);
  void judge_access(Entry& entry, Leak::Kind kind, Virt address, Access access, bool granted);
  void judge_free(unsigned core, FrameWatch::Frame& frame);
  void judge_return(unsigned core, const Revocation& promise, std::uint64_t began);
  void judge_reach(Entry& entry, Leak::Event event);
  void judge_user_mode(unsigned core);
  Leak describe(const Entry& entry, Leak::Event event) const;

  Machine& machine_;
  Host& host_;
  const GuestKernel& kernel_;
  Shadow shadow_;
  TableWatch tables_;
  FrameWatch frames_;
  History history_;
  Suspects suspects_;
  std::optional<SlowMotion> slow_motion_;
  std::vector<CoreState> cores_;
  // Those that are not running.
  std::unordered_map<std::uint64_t, std::shared_ptr<Thread>> threads_;
  // While it boots, a kernel may change its own mappings in ways that it alone can vouch for.
  bool booted_ = false;
};

}  // namespace pinfold
