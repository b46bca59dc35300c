// SPDX-License-Identifier: MIT
#pragma once

#include <unordered_map>
#include <vector>

#include "hw/machine.h"

namespace pinfold {

// Puts all that the cores count down to a function and its callers, and changes no count. The
// callers are those that the branches show, so a function that ends with a jump drops out.
class Attribution {
 public:
  // One function, called along one path.
  struct Node {
    std::uint32_t parent, function, depth;
    // For this long a core had nothing to do, since a thread went to sleep or to spin here.
    Cycles waited = 0;
    Counters spent{};
  };
  // It has no function, and comes before its children, as every node does.
  static constexpr std::uint32_t kRoot = 0;

  explicit Attribution(Machine& machine);

  // Only what happens between these counts. `now` is the clock of the core that asks.
  void start(Cycles now);
  void stop(Cycles now);
  const std::vector<Node>& nodes() const { return nodes_; }

  // The rest are about this core, until another is chosen.
  void choose(unsigned core) { running_ = &cores_[core]; }
  // In place of Core::execute().
  void execute(const Block& block) {
    Running& now = *running_;
    const bool only_jumps = now.edge.branch <= Branch::Jump && !now.edge.leaves_exception;
    if (block.function != now.function || !only_jumps) return execute_elsewhere(block);
    now.edge = Edge(block);
    now.core->execute(block);
  }
  // For the core: the last block has been timed, and the next is about to be fetched.
  void settle_entry();
  // The current block will not reach its branch.
  void note_rewind() {
    running_->edge.branch = Branch::None;
    running_->edge.leaves_exception = false;
  }
  // Before the core pays for taking it.
  void note_exception();
  // The numbers name the threads.
  void note_thread_switch(std::uint64_t from, std::uint64_t to);
  // The thread will not return to where it left user mode.
  void note_new_program();
  void note_death() { running_->is_dead = true; }

  // Before any core is told to idle. It either sleeps, or spins in its current function.
  void note_wait(unsigned core, Cycles until, bool spins);

 private:
  // How a block ends.
  struct Edge {
    Edge() = default;
    explicit Edge(const Block& block)
        : end(block.end),
          function(block.function),
          branch(block.branch),
          leaves_exception(block.leaves_exception),
          privileged(block.privileged) {}

    Virt end{};
    std::uint32_t function = 0;
    Branch branch = Branch::None;
    bool leaves_exception = false, privileged = false;
  };
  // A call or an exception that has not returned.
  struct Frame {
    std::uint32_t node;
    // An interrupt may come between a branch and its target.
    Edge edge;
    bool is_exception = false;
    // ARM's vectors use an exception return to change modes, before they have called anything.
    bool has_called = false;
  };
  struct Thread {
    std::uint32_t node = kRoot;
    std::vector<Frame> frames;
  };
  struct Running {
    Core* core;
    std::uint32_t function = kNoFunction;
    Edge edge{};
    Thread thread{};
    // Where the last thread to leave this core was.
    std::uint32_t left_at = kRoot;
    Counters settled{};
    // All since `settled` belongs to the next block.
    bool took_exception = false;
    bool is_dead = false;
  };
  struct Entering {
    std::uint32_t from;
    unsigned instructions;
  };
  static constexpr std::uint32_t kNoFunction = ~0u;

  void execute_elsewhere(const Block& block);
  void follow(Running& now, const Block& next);
  static Edge unwind(std::vector<Frame>& frames, const Edge& edge, const Block& next);
  static void push(std::vector<Frame>& frames, const Frame& frame);
  std::uint32_t child(std::uint32_t parent, std::uint32_t function);
  void settle(Running& now, std::uint32_t node, unsigned instructions_ahead = 0);

  std::vector<Running> cores_;
  Running* running_;
  std::optional<Entering> entering_;
  std::optional<Cycles> started_;
  std::vector<Node> nodes_;
  // By a parent and a function. The array holds the latest answers.
  std::unordered_map<std::uint64_t, std::uint32_t> children_;
  std::array<std::pair<std::uint64_t, std::uint32_t>, 1 << 13> recent_children_;
  std::unordered_map<std::uint64_t, Thread> sleeping_;
};

}  // namespace pinfold
