// SPDX-License-Identifier: MIT
// What a policy caused. docs/guide/replay.md defines each count.
#pragma once

#include <cstdint>

namespace pinfold::replay {

#define PINFOLD_TALLIES(each)                                                                \
  each(entries) each(opens) each(faults) each(misses) each(evictions) each(retags)           \
      each(retagged_pages) each(page_flushes) each(flushed_pages) each(asid_flushes)         \
          each(full_flushes) each(waits) each(refusals) each(unprotected) each(tagged_ahead) \
              each(space_switches) each(policy_blocks)

struct Tally {
#define PINFOLD_FIELD(name) uint64_t name = 0;
  PINFOLD_TALLIES(PINFOLD_FIELD)
#undef PINFOLD_FIELD
};

}  // namespace pinfold::replay
