// SPDX-License-Identifier: MIT
#include "hw/profile.h"

#include <stdexcept>

namespace pinfold {

Profile Profile::from(std::map<std::string, std::uint64_t> constants) {
  auto take = [&](const std::string& name) {
    auto node = constants.extract(name);
    if (!node) throw std::invalid_argument("the profile lacks " + name);
    return static_cast<unsigned>(node.mapped());
  };
  auto take_if_given = [&](const std::string& name) {
    return constants.contains(name) ? take(name) : 0;
  };
  auto tlb = [&](const std::string& table) {
    return TlbGeometry{take(table + ".entries"), take(table + ".ways")};
  };
  auto cache = [&](const std::string& table) {
    return CacheGeometry{take(table + ".bytes"), take(table + ".ways"),
                         take(table + ".line_bytes")};
  };

#define CYCLES(name) .name = take("cycles." #name)
#define CYCLES_IF_GIVEN(name) .name = take_if_given("cycles." #name)
  Profile profile{
      .clock_mhz = take("core.clock_mhz"),
      .predictor_entries = take("core.predictor_entries"),
      .maintenance_flushes_micro_tlbs = take("core.maintenance_flushes_micro_tlbs"),
      .micro_itlb = tlb("micro_itlb"),
      .micro_dtlb = tlb("micro_dtlb"),
      .main_tlb = tlb("main_tlb"),
      .l1i = cache("l1i"),
      .l1d = cache("l1d"),
      .l2 = cache("l2"),
      .l3 = constants.contains("l3.bytes") ? std::optional(cache("l3")) : std::nullopt,
      .cycles = {CYCLES(multiply),
                 CYCLES(divide),
                 CYCLES(floating),
                 CYCLES(floating_divide),
                 CYCLES(misprediction),
                 CYCLES(indirect_branch),
                 CYCLES(memory_barrier),
                 CYCLES(completion_barrier),
                 CYCLES(instruction_barrier),
                 CYCLES(cache_maintenance),
                 CYCLES(exception),
                 CYCLES(exception_return),
                 CYCLES(wake),
                 CYCLES(rights_write),
                 CYCLES(context_write),
                 CYCLES(invalidate_local),
                 CYCLES_IF_GIVEN(invalidate_broadcast),
                 CYCLES(main_tlb),
                 CYCLES(walk_step),
                 CYCLES(l2),
                 CYCLES(coherence),
                 CYCLES(memory),
                 CYCLES(device),
                 CYCLES_IF_GIVEN(system_call),
                 CYCLES_IF_GIVEN(system_return),
                 CYCLES_IF_GIVEN(l3)},
  };
#undef CYCLES
#undef CYCLES_IF_GIVEN

  if (!constants.empty()) {
    throw std::invalid_argument("the profile has an unknown constant " + constants.begin()->first);
  }
  return profile;
}

}  // namespace pinfold
