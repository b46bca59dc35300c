// SPDX-License-Identifier: MIT
// One process's domains under one policy. It does what guest-kernel/shreds/handover.c does, on one
// thread, and counts where that retags and flushes.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "replay/ranking.h"
#include "replay/step.h"
#include "replay/tally.h"

namespace pinfold::replay {

struct Machine {
  // For a process whose trace does not tell, or for all if `force_domains`.
  int domains = 11;
  bool force_domains = false;
  // Each has that many domains.
  int address_spaces = 1;
  // At least. A trace may show more.
  unsigned cores = 1;
  // As in pf_process.
  bool keys = false, flush_interrupts = false;
  unsigned seed = 1;
  // In place of the policies' own.
  std::optional<pf_flush> flush = {};
  std::optional<pf_open> open = {};
};

class Space {
 public:
  Space(const pf_policy& policy, const Machine& machine, int domains, Tally& tally);
  Space(const Space&) = delete;

  // Asks the policy once, and carries its answer out. Throws a Refusal if that is wrong.
  // Only a step of the kind kOpen leaves the pool open.
  Decision open(const Step& step);
  // The step's core may have nothing open.
  Decision close(const Step& step);
  // Closes what has been open longest, as the driver does for a thread that waits too long.
  void end_lease(const Step& step);

  void prefetch(const Step& step) const {
    if (step.slot < pools_.size()) __builtin_prefetch(&pools_[step.slot]);
  }
  bool must_evict_for(const Step& step) { return !free_ && pool_of(step).domain == PF_NO_DOMAIN; }
  // Counts what libmpk does in place of an eviction.
  void unprotect(const Step& step);
  void set_rank(int domain, uint64_t rank);

 private:
  static constexpr uint32_t kNobody = UINT32_MAX;

  struct alignas(64) Pool {
    int number = PF_NO_POOL;
    int domain = PF_NO_DOMAIN;
    uint32_t pages = 0;
    // Its number within an address space, when it last had a domain.
    int tag = PF_NO_DOMAIN;
    pf_history history{PF_NO_DOMAIN, {}};
  };
  struct Domain {
    uint32_t owner = kNobody;
    uint32_t pins = 0;
  };
  struct Lease {
    uint32_t core, slot, thread, hint;
  };

  Pool& pool_of(const Step& step);
  pf_request request_for(Pool& pool, const Lease& lease, uint32_t now);
  pf_flush flush_for(pf_flush chosen) const;
  void move(const Step& step, Pool& pool, pf_choice choice);
  void tag_ahead(const Step& step, const Lease& lease, pf_request request);
  void flush_moved();
  void enter_space(uint32_t thread, int domain);
  Decision release(std::vector<Lease>::iterator lease, uint32_t now);
  Decision unpin(const Lease& lease, uint32_t now);
  void add_pins(int domain, int pins, uint32_t pages);
  void retag(Pool& pool, int domain);
  bool flush(const Pool& pool, pf_flush how);

  const pf_policy& policy_;
  const Machine& machine_;
  Tally& tally_;
  std::vector<Pool> pools_;
  std::vector<Domain> domains_;
  size_t free_;
  // The oldest first.
  std::vector<Lease> leases_;
  // The pools that one miss has moved, and how each is to be flushed.
  std::vector<std::pair<const Pool*, pf_flush>> moved_;
  // Only for a policy that tags ahead: the slots of the pools that have had a domain, by number.
  std::unordered_map<int, uint32_t> slots_;
  // Only with several address spaces: the one that each thread is in.
  std::unordered_map<uint32_t, int> spaces_;

  // What the policy sees, with the driver's spare entries on both sides.
  std::vector<pf_domain> padded_;
  pf_domain* const shown_;
  pf_process process_{};
  std::optional<Ranking> ranking_;
};

}  // namespace pinfold::replay
