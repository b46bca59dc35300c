// SPDX-License-Identifier: MIT
// One policy's way through a trace.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "replay/optimum.h"
#include "replay/space.h"

namespace pinfold::replay {

struct Entrant {
  std::string name;
  const pf_policy* policy = &kOptimum;
  // libmpk's: of 100 misses that would evict, how many do. The others go unprotected.
  unsigned eviction_rate = 100;
  // The kernel recorded the trace under this very policy, so each decision can be compared.
  bool recorded = false;
  // Another copy of the policy, which counts each basic block of its own that it runs.
  const pf_policy* metered = nullptr;
  const uint64_t* blocks = nullptr;
};

struct Outcome {
  Tally tally;
  // Of the kernel's decisions, those that were the policy's here too.
  uint64_t agreed = 0;
  // The line of the first that was not, or 0. From there on, none is compared.
  uint64_t differs_at = 0;
};

class Run {
 public:
  // kOptimum needs a future.
  Run(const Entrant& entrant, const Machine& machine, Future* future);
  Run(const Run&) = delete;

  // Throws a Refusal.
  void apply(std::span<const Step> steps);

  Outcome outcome() const;
  const Tally& counted() const { return paused_ ? *paused_ : outcome_.tally; }

 private:
  void pause_or_resume();
  void start(const Step& step);
  void open(const Step& step, Space& space);
  bool goes_unprotected(const Step& step, Space& space);
  void compare(const Step& step, Decision decision);

  const Entrant entrant_;
  const Machine machine_;
  const bool opens_at_entry_;
  Future* const future_;
  bool following_;
  // In hundredths of an eviction.
  unsigned credit_ = 0;
  std::vector<std::unique_ptr<Space>> spaces_;
  Outcome outcome_;
  // Outside the region, the tally as the region left it. What is added meanwhile is dropped.
  std::optional<Tally> paused_;
};

}  // namespace pinfold::replay
