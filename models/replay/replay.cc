// SPDX-License-Identifier: MIT
#include "replay/replay.h"

#include <algorithm>
#include <deque>

#include "policy/rules.h"
#include "replay/demand.h"
#include "replay/feed.h"
#include "replay/meter.h"
#include "replay/refusal.h"

namespace pinfold::replay {
namespace {

void read_ahead(std::istream& in, const Layout& layout, Future& future) {
  const auto start = in.tellg();
  Demand demand(in, layout);

  feed(demand, [&](auto steps) { future.learn(steps); });
  in.clear();
  in.seekg(start);
}

}  // namespace

Replayed replay(std::istream& in, const Layout& layout, const Machine& machine,
                std::span<const Entrant> entrants) {
  Future future(machine.open != PF_OPEN_AT_FAULT);
  std::deque<Run> runs;
  std::deque<std::optional<Meter>> meters;

  for (const Entrant& entrant : entrants) {
    if (const char* objection = pf_check_policy(entrant.policy)) {
      throw std::runtime_error("the policy " + entrant.name + " " + objection);
    }
    if (entrant.policy->timed && !std::ranges::count(layout.columns, kNow)) {
      throw std::runtime_error("the policy " + entrant.name +
                               " reads the time, and there is no column called now");
    }
    const bool optimum = entrant.policy == &kOptimum;
    if (optimum) read_ahead(in, layout, future);
    runs.emplace_back(entrant, machine, optimum ? &future : nullptr);
    meters.emplace_back();
    if (entrant.metered) meters.back().emplace(entrant, machine);
  }

  Demand demand(in, layout);
  feed(demand, [&](auto steps) {
    for (size_t index = 0; index < runs.size(); ++index) {
      try {
        runs[index].apply(steps);
        if (meters[index]) meters[index]->apply(steps);
      } catch (const Refusal& refusal) {
        throw std::runtime_error("under " + entrants[index].name + ", " + refusal.what());
      }
    }
  });

  Replayed replayed{demand.events(), demand.cores(), {}};
  for (size_t index = 0; index < runs.size(); ++index) {
    Tally& tally = replayed.outcomes.emplace_back(runs[index].outcome()).tally;
    if (meters[index]) tally.policy_blocks = meters[index]->blocks_of(tally);
  }
  return replayed;
}

}  // namespace pinfold::replay
