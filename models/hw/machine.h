// SPDX-License-Identifier: MIT
#pragma once

#include <deque>
#include <functional>

#include "hw/channel.h"
#include "hw/checker/checker.h"
#include "hw/compiler.h"
#include "hw/core.h"
#include "hw/line_moves.h"

namespace pinfold {

// Cores around one memory system. They point back at it, so it stays where it is made.
class Machine {
 public:
  struct Shape {
    unsigned cores;
    Ram ram;
    std::span<std::uint64_t> addresses;
    std::uint64_t seed;
    std::function<std::unique_ptr<Mmu>()> make_mmu;
    Checker::Host* checker_host = nullptr;  // null for no checker
    // A block is compiled once it has run this often. This changes only the speed. 0 is never.
    std::uint32_t compile_after = 40;
  };

  // Throws std::invalid_argument for a machine that the models cannot be.
  Machine(const Profile& profile, const Shape& shape);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  const Profile& profile() const { return profile_; }
  const Ram& ram() const { return ram_; }
  // Where the running core's block leaves the address of each of its accesses.
  std::uint64_t* addresses() { return addresses_; }
  Caches& caches() { return caches_; }
  // The way to memory, and the one that carries broadcast invalidations. All cores share both.
  Channel& memory_channel() { return memory_channel_; }
  Channel& broadcast_channel() { return broadcast_channel_; }
  LineMoves& moves() { return moves_; }
  Compiler& compiler() { return compiler_; }
  // Every block is about to be destroyed.
  void forget_blocks();
  // The seed takes the place of the one in the shape. See Caches::reseed().
  void reseed(std::uint64_t seed, bool scatter);
  // Null if it has none.
  Checker* checker() { return checker_.get(); }
  std::deque<Core>& cores() { return cores_; }
  const std::deque<Core>& cores() const { return cores_; }

 private:
  Profile profile_;
  Ram ram_;
  std::uint64_t* addresses_;
  Caches caches_;
  Channel memory_channel_, broadcast_channel_;
  LineMoves moves_;
  Compiler compiler_;
  std::deque<Core> cores_;
  std::unique_ptr<Checker> checker_;
};

}  // namespace pinfold
