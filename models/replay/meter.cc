// SPDX-License-Identifier: MIT
#include "replay/meter.h"

#include <cmath>

namespace pinfold::replay {
namespace {

Entrant metered_copy(Entrant entrant) {
  entrant.policy = entrant.metered;
  entrant.recorded = false;
  return entrant;
}

uint64_t scaled(uint64_t blocks, uint64_t part, uint64_t whole) {
  return part ? std::llround(double(blocks) * double(whole) / double(part)) : blocks;
}

uint64_t hits(const Tally& tally) {
  const uint64_t missed = tally.misses - tally.tagged_ahead - tally.unprotected;
  return tally.opens > missed ? tally.opens - missed : 0;
}

}  // namespace

Meter::Meter(const Entrant& entrant, const Machine& machine)
    : counter_(*entrant.blocks), run_(metered_copy(entrant), machine, nullptr) {}

void Meter::apply(std::span<const Step> steps) {
  for (const Step& step : steps) {
    if (run_.counted().opens >= kOpens) return;

    const uint64_t blocks = counter_, misses = run_.counted().misses;
    run_.apply({&step, 1});
    if (step.tallied)
      (run_.counted().misses > misses ? in_misses_ : elsewhere_) += counter_ - blocks;
  }
}

uint64_t Meter::blocks_of(const Tally& whole) const {
  const Tally& part = run_.counted();
  return scaled(in_misses_, part.misses, whole.misses) +
         scaled(elsewhere_, hits(part), hits(whole));
}

}  // namespace pinfold::replay
