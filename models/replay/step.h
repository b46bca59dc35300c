// SPDX-License-Identifier: MIT
// What a trace asks of every policy.
#pragma once

#include <cstdint>

#include "policy/policy.h"

namespace pinfold::replay {

constexpr int kMaxDomains = 4096;
constexpr int kMaxCores = 4096;
// At one time.
constexpr unsigned kMaxProcesses = 1024;
constexpr unsigned kMaxPools = 1'000'000;

constexpr int kNoFlush = -1;

struct Decision {
  // Or PF_WAIT, or PF_REFUSE.
  int domain;
  // A pool that went to the lock domain.
  int victim = PF_NO_POOL;
  // A pf_flush, if some pool was retagged.
  int flush = kNoFlush;

  bool operator==(const Decision&) const = default;
};

struct Step {
  enum Kind : uint8_t {
    // Of a process. A start has its number of domains in `recorded`, if the trace tells.
    kStart,
    kEnd,
    kEntry,
    // A row of a plain trace: an entry, an open and a close.
    kVisit,
    // A shred had a core, but did not touch its pool. Only opening at entry pays for that.
    kUntouched,
    // The kernel's decisions.
    kOpen,
    kWait,
    kRefuse,
    kClose,
  };

  Kind kind;
  // Every step reaches the policy, but only these are counted.
  bool tallied;
  uint16_t core;
  // Dense indices. A process's is used again after its end, and a pool's is within its process.
  uint32_t process, slot;
  int pool;
  uint32_t pages;
  Decision recorded;
  uint64_t line;
  // For the policy. A trace that names no threads has one on each core.
  uint32_t thread = 0, hint = 0, now = 0;

  bool needs_domain(bool opens_at_entry) const {
    return kind == kVisit || kind == kOpen || kind == kRefuse ||
           (kind == kUntouched && opens_at_entry);
  }
};

}  // namespace pinfold::replay
