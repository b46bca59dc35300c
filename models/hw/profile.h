// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace pinfold {

struct TlbGeometry {
  unsigned entries;
  unsigned ways;
};

struct CacheGeometry {
  unsigned bytes;
  unsigned ways;
  unsigned line_bytes;
  bool lru = false;        // or else it replaces at random
  bool scattered = false;  // pages fall on its sets as if by chance
};

// One machine's constants. docs/internals/models.md gives their meanings, and models/profiles their
// sources. The defaults describe a core that issues one instruction a cycle. They also stand for
// the constants that only the other architecture has.
struct Profile {
  unsigned clock_mhz;
  unsigned predictor_entries;
  unsigned maintenance_flushes_micro_tlbs;
  TlbGeometry micro_itlb, micro_dtlb, main_tlb;
  CacheGeometry l1i, l1d, l2;
  // With this, each core has an L2 of its own.
  std::optional<CacheGeometry> l3{};
  unsigned l2_inclusive = 0;

  unsigned issue_width = 1;
  unsigned memory_ports = 1, store_ports = 1, integer_ports = 16, vector_ports = 1;
  unsigned words_per_cycle = 2;  // that a load or store multiple moves
  unsigned vector_bytes = 32, string_bytes = 32;
  unsigned pairs_freely = 1, renames_moves = 0, renames_memory = 0;
  unsigned port_conflicts = 0;         // hundredths of a cycle
  unsigned window = 0, scheduler = 0;  // in instructions; an in-order core has no window
  unsigned misses = 1, walkers = 1;    // that can be under way at once

  unsigned history_bits = 0, predictor_tables = 0, target_entries = 0, return_entries = 0;
  unsigned walk_cache_entries = 0, micro_tlbs_split_pages = 0;
  unsigned prefetch_depth = 0, prefetch_crosses_pages = 0, prefetch_into_l1 = 1;
  unsigned write_streaming = 0, stalls_on_miss = 0;

  // From an instruction's issue to that of one which needs its result.
  struct {
    unsigned load = 1, indexed_load = 1, vector_load = 1, forwarding = 1;
    unsigned shifted = 1, multiply = 1, divide = 1;
    unsigned floating = 1, floating_multiply = 1, floating_divide = 1, vector = 1, crypto = 1;
    unsigned lookup = 1;
  } latency{};

  struct {
    unsigned multiply, divide, floating, floating_divide;
    unsigned misprediction, indirect_branch;
    unsigned memory_barrier, completion_barrier, instruction_barrier, cache_maintenance;
    unsigned exception, exception_return, wake;
    unsigned rights_write, context_write, invalidate_local, invalidate_broadcast;
    unsigned main_tlb, walk_step;
    unsigned l2, coherence, memory, device;
    unsigned system_call = 0, system_return = 0, l3 = 0, rights_read = 0;
    unsigned system_write = 0, taken_branch = 0, hidden_store = 0;
    unsigned memory_transfer = 0, l2_transfer = 0, send_interrupt = 0, string_start = 0;
    unsigned clock_read = 0, load_barrier = 0, broadcast_turn = 0, pause = 0;
    unsigned call_or_return = 0, lookup = 0;
  } cycles;

  // From "table.key" names. Throws std::invalid_argument for one that is missing or unknown.
  static Profile from(std::map<std::string, std::uint64_t> constants);
};

}  // namespace pinfold
