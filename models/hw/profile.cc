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
  auto tlb = [&](const std::string& table) {
    return TlbGeometry{take(table + ".entries"), take(table + ".ways")};
  };
  auto cache = [&](const std::string& table) {
    return CacheGeometry{take(table + ".bytes"), take(table + ".ways"), take(table + ".line_bytes"),
                         take(table + ".lru") != 0,
                         !table.starts_with("l1") && take(table + ".scattered")};
  };

  Profile profile{};
  using Field = std::pair<const char*, unsigned&>;
#define CORE(name) \
  Field { "core." #name, profile.name }
#define NAMED(name) \
  Field { #name, profile.name }
  const Field of_every_machine[] = {CORE(predictor_entries),
                                    CORE(clock_mhz),
                                    CORE(maintenance_flushes_micro_tlbs),
                                    CORE(issue_width),
                                    CORE(memory_ports),
                                    CORE(store_ports),
                                    CORE(integer_ports),
                                    CORE(vector_ports),
                                    CORE(words_per_cycle),
                                    CORE(vector_bytes),
                                    CORE(renames_moves),
                                    CORE(port_conflicts),
                                    NAMED(cycles.call_or_return),
                                    NAMED(latency.shifted),
                                    CORE(window),
                                    CORE(scheduler),
                                    CORE(misses),
                                    CORE(walkers),
                                    CORE(history_bits),
                                    CORE(predictor_tables),
                                    CORE(target_entries),
                                    CORE(return_entries),
                                    CORE(walk_cache_entries),
                                    CORE(prefetch_depth),
                                    CORE(prefetch_crosses_pages),
                                    NAMED(latency.load),
                                    NAMED(latency.indexed_load),
                                    NAMED(latency.vector_load),
                                    NAMED(latency.forwarding),
                                    NAMED(latency.multiply),
                                    NAMED(latency.divide),
                                    NAMED(latency.floating),
                                    NAMED(latency.floating_multiply),
                                    NAMED(latency.floating_divide),
                                    NAMED(latency.vector),
                                    NAMED(cycles.multiply),
                                    NAMED(cycles.divide),
                                    NAMED(cycles.floating),
                                    NAMED(cycles.floating_divide),
                                    NAMED(cycles.misprediction),
                                    NAMED(cycles.indirect_branch),
                                    NAMED(cycles.memory_barrier),
                                    NAMED(cycles.completion_barrier),
                                    NAMED(cycles.instruction_barrier),
                                    NAMED(cycles.cache_maintenance),
                                    NAMED(cycles.exception),
                                    NAMED(cycles.exception_return),
                                    NAMED(cycles.wake),
                                    NAMED(cycles.rights_write),
                                    NAMED(cycles.context_write),
                                    NAMED(cycles.invalidate_local),
                                    NAMED(cycles.main_tlb),
                                    NAMED(cycles.walk_step),
                                    NAMED(cycles.l2),
                                    NAMED(cycles.coherence),
                                    NAMED(cycles.memory),
                                    NAMED(cycles.device),
                                    NAMED(cycles.system_write),
                                    NAMED(cycles.taken_branch),
                                    NAMED(cycles.hidden_store),
                                    NAMED(cycles.memory_transfer),
                                    NAMED(cycles.l2_transfer),
                                    Field{"l2.inclusive", profile.l2_inclusive}};
  const Field of_one_architecture[] = {CORE(pairs_freely),
                                       CORE(micro_tlbs_split_pages),
                                       CORE(string_bytes),
                                       CORE(prefetch_into_l1),
                                       CORE(write_streaming),
                                       CORE(stalls_on_miss),
                                       NAMED(cycles.broadcast_turn),
                                       CORE(renames_memory),
                                       NAMED(latency.crypto),
                                       NAMED(latency.lookup),
                                       NAMED(cycles.lookup),
                                       NAMED(cycles.invalidate_broadcast),
                                       NAMED(cycles.system_call),
                                       NAMED(cycles.system_return),
                                       NAMED(cycles.l3),
                                       NAMED(cycles.rights_read),
                                       NAMED(cycles.send_interrupt),
                                       NAMED(cycles.string_start),
                                       NAMED(cycles.clock_read),
                                       NAMED(cycles.pause),
                                       NAMED(cycles.load_barrier)};
#undef CORE
#undef NAMED

  for (const auto& [name, field] : of_every_machine) field = take(name);
  for (const auto& [name, field] : of_one_architecture) {
    if (constants.contains(name)) field = take(name);
  }
  profile.micro_itlb = tlb("micro_itlb");
  profile.micro_dtlb = tlb("micro_dtlb");
  profile.main_tlb = tlb("main_tlb");
  profile.l1i = cache("l1i");
  profile.l1d = cache("l1d");
  profile.l2 = cache("l2");
  if (constants.contains("l3.bytes")) profile.l3 = cache("l3");

  if (!constants.empty()) {
    throw std::invalid_argument("the profile has an unknown constant " + constants.begin()->first);
  }
  return profile;
}

}  // namespace pinfold
