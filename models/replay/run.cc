// SPDX-License-Identifier: MIT
#include "replay/run.h"

#include <utility>

namespace pinfold::replay {

Run::Run(const Entrant& entrant, const Machine& machine, Future* future)
    : entrant_(entrant),
      machine_(machine),
      opens_at_entry_(machine.open.value_or(entrant.policy->open) == PF_OPEN_AT_ENTRY),
      future_(future),
      following_(entrant.recorded) {}

// Flat, so that decisions stay in registers.
[[gnu::flatten]] void Run::apply(std::span<const Step> steps) {
  for (const Step& step : steps) {
    if (step.tallied == paused_.has_value()) [[unlikely]]
      pause_or_resume();
    if (step.kind == Step::kStart) start(step);
    Space& space = *spaces_[step.process];
    // It is most likely of the same process.
    space.prefetch(steps[std::min<size_t>(&step - steps.data() + 8, steps.size() - 1)]);

    outcome_.tally.entries += step.kind == Step::kEntry || step.kind == Step::kVisit;
    // Another policy need not wait where the kernel's did.
    if (step.needs_domain(opens_at_entry_) || (step.kind == Step::kWait && following_)) {
      open(step, space);
    } else if (step.kind == Step::kClose) {
      compare(step, space.close(step));
    } else if (step.kind == Step::kEnd) {
      spaces_[step.process].reset();
    }
  }
}

void Run::pause_or_resume() {
  if (paused_) {
    outcome_.tally = *std::exchange(paused_, std::nullopt);
  } else {
    paused_ = outcome_.tally;
  }
}

void Run::start(const Step& step) {
  const bool told = step.recorded.domain != PF_NO_DOMAIN && !machine_.force_domains;

  if (step.process >= spaces_.size()) spaces_.resize(step.process + 1);
  spaces_[step.process] = std::make_unique<Space>(
      *entrant_.policy, machine_, told ? step.recorded.domain : machine_.domains, outcome_.tally);
}

// A trace has no time in which to wait. So the core that has had a domain longest gives way.
void Run::open(const Step& step, Space& space) {
  if (entrant_.eviction_rate < 100 && goes_unprotected(step, space)) return space.unprotect(step);

  Decision decision = space.open(step);
  compare(step, decision);
  if (step.kind == Step::kWait) return;
  while (decision.domain == PF_WAIT) {
    space.end_lease(step);
    decision = space.open(step);
  }
  if (future_) space.set_rank(decision.domain, future_->take_rank());
}

bool Run::goes_unprotected(const Step& step, Space& space) {
  if (!space.must_evict_for(step)) return false;
  credit_ += entrant_.eviction_rate;
  if (credit_ < 100) return true;
  credit_ -= 100;
  return false;
}

void Run::compare(const Step& step, Decision decision) {
  if (!following_) return;
  following_ = decision == step.recorded;
  if (following_) {
    ++outcome_.agreed;
  } else {
    outcome_.differs_at = step.line;
  }
}

Outcome Run::outcome() const {
  Outcome outcome = outcome_;
  outcome.tally = counted();
  if (!opens_at_entry_) outcome.tally.faults = outcome.tally.opens;
  return outcome;
}

}  // namespace pinfold::replay
