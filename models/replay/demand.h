// SPDX-License-Identifier: MIT
// Turns a trace's rows into steps, and refuses rows that contradict each other.
#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "replay/rows.h"
#include "replay/step.h"

namespace pinfold::replay {

// No cache line is shared with what the policies' thread writes.
class alignas(64) Demand {
 public:
  Demand(std::istream& in, const Layout& layout);

  // Writes the next steps into `room`, and returns them; none at the end. Throws a Refusal.
  std::span<const Step> next(std::span<Step> room);

  uint64_t events() const { return events_; }
  // That have entered a shred so far.
  unsigned cores() const { return seen_.count(); }

 private:
  struct Process {
    // A slot plus one, or 0, by the pool's number.
    std::vector<uint32_t> small;
    std::unordered_map<int, uint32_t> large;
    uint32_t pools = 0;
    bool opens_at_fault = false;
  };

  // A pool on a core since `line`, or nothing if that is 0.
  struct Stay {
    uint64_t line = 0;
    uint32_t process = 0;
    int pool = 0, pages = 0;
  };

  struct Core {
    // Since a shred got it, until the shred touches its pool.
    Stay untouched;
    Stay open;
  };

  void add_visit(const Row& row);
  void add_event(Row& row);
  void add_decision(const Row& row, Core& core);
  Step& add(Step::Kind kind, const Row& row, uint32_t process);
  Step& add_with_pool(Step::Kind kind, const Row& row, uint32_t process);
  uint32_t start(const Row& row, int number);
  void end(const Row& row);
  std::optional<uint32_t> find(int number);
  uint32_t started(const Row& row);

  Rows rows_;
  const bool recorded_, has_processes_, has_pages_;
  Step* out_ = nullptr;
  uint64_t events_ = 0;

  std::bitset<kMaxCores> seen_;
  std::vector<Core> cores_;
  std::vector<Process> processes_;
  std::vector<uint32_t> ended_;
  std::unordered_map<int, uint32_t> indices_;
  int last_number_ = kEmpty;
  uint32_t last_index_ = 0, pools_ = 0, now_ = 0;
};

}  // namespace pinfold::replay
