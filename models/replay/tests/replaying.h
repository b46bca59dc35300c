// SPDX-License-Identifier: MIT
#pragma once

#include <initializer_list>
#include <sstream>
#include <string>
#include <vector>

#include "replay/replay.h"

extern "C" const pf_policy pf_policy_clock, pf_policy_eager, pf_policy_fifo, pf_policy_forecast,
    pf_policy_lazy, pf_policy_libmpk, pf_policy_lru, pf_policy_random, pf_policy_released,
    pf_policy_sequence, pf_policy_static, pf_policy_vdom;

namespace pinfold::replay {

inline const Layout kPlain{{kCore, kPool}};
inline const Layout kRecorded{{kCore, kEvent, kProcess, kPool, kPages, kDomain, kVictim, kHow}};

inline Outcome outcome_of(const std::string& rows, const Entrant& entrant, const Machine& machine,
                          const Layout& layout = kPlain) {
  std::istringstream in(rows);
  return replay(in, layout, machine, {&entrant, 1}).outcomes.at(0);
}

inline Tally tally_of(const std::string& rows, const pf_policy& policy, int domains,
                      const Layout& layout = kPlain) {
  return outcome_of(rows, {"p", &policy}, {.domains = domains, .force_domains = true}, layout)
      .tally;
}

inline std::string on_one_core(const std::vector<int>& pools) {
  std::string rows;
  for (const int pool : pools) rows += "0," + std::to_string(pool) + "\n";
  return rows;
}

// What a call is refused with, or "".
template <typename Call>
std::string refusal_of(Call call) {
  try {
    call();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

}  // namespace pinfold::replay
