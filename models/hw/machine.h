// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <vector>

#include "hw/checker.h"
#include "hw/core.h"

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
  // Null if it has none.
  Checker* checker() { return checker_.get(); }
  std::span<Core> cores() { return cores_; }
  std::span<const Core> cores() const { return cores_; }

 private:
  Profile profile_;
  Ram ram_;
  std::uint64_t* addresses_;
  Caches caches_;
  std::vector<Core> cores_;
  std::unique_ptr<Checker> checker_;
};

}  // namespace pinfold
