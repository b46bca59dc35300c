// SPDX-License-Identifier: MIT
// Each policy on an example that can be worked by hand.
#include <gtest/gtest.h>

#include "replaying.h"

namespace pinfold::replay {
namespace {

// One process, whose cores open and close pools.
class Cores {
 public:
  Cores(const pf_policy& policy, int domains) : space_(policy, machine_, domains, tally) {}

  int open(int pool, int core = 0, uint32_t pages = 1) {
    return space_.open(step(pool, core, pages)).domain;
  }
  int visit(int pool, int core = 0, uint32_t pages = 1) {
    const int domain = open(pool, core, pages);
    space_.close(step(pool, core, pages));
    return domain;
  }

  Tally tally;

 private:
  static Step step(int pool, int core, uint32_t pages) {
    return {Step::kOpen, true, uint16_t(core), 0, uint32_t(pool), pool, pages, {}, 1};
  }

  Machine machine_;
  Space space_;
};

const std::string kBeladysString = on_one_core({1, 2, 3, 4, 1, 2, 5, 1, 2, 3, 4, 5});

TEST(Policies, MissAsTheTextbooksSayOnBeladysString) {
  const auto misses = [](const pf_policy& policy) {
    return std::pair<int, int>(tally_of(kBeladysString, policy, 3).misses,
                               tally_of(kBeladysString, policy, 4).misses);
  };
  EXPECT_EQ(misses(pf_policy_fifo), std::pair(9, 10));
  EXPECT_EQ(misses(pf_policy_lru), std::pair(10, 8));
  EXPECT_EQ(misses(pf_policy_libmpk), std::pair(10, 8));
  EXPECT_EQ(misses(kOptimum), std::pair(7, 6));
}

TEST(PerCorePolicies, UseTheCoresOwnDomain) {
  for (const pf_policy* policy : {&pf_policy_lazy, &pf_policy_eager, &pf_policy_released}) {
    Cores cores(*policy, 4);
    EXPECT_EQ(cores.visit(7, 2), 2);
    EXPECT_EQ(cores.visit(8, 2), 2);
    EXPECT_EQ(cores.visit(8, 3), 3);
    EXPECT_EQ(cores.visit(9, 13), 1);
  }
}

TEST(PerCorePolicies, BorrowOrWaitWhereCoresOutnumberDomains) {
  Cores cores(pf_policy_lazy, 3);
  cores.open(1, 2);
  EXPECT_EQ(cores.visit(2, 1), 1);
  EXPECT_EQ(cores.open(2, 5), 1) << "it stays where it is";
  EXPECT_EQ(cores.open(3, 8), 0) << "it borrows the next";
  EXPECT_EQ(cores.open(4, 11), PF_WAIT);
  EXPECT_EQ(cores.open(1, 11), 2) << "it joins a pool that is open";
}

TEST(PerCorePolicies, DifferInWhatLeavingCosts) {
  const std::string rows = on_one_core({1, 1, 1});
  const Tally lazy = tally_of(rows, pf_policy_lazy, 2), eager = tally_of(rows, pf_policy_eager, 2),
              released = tally_of(rows, pf_policy_released, 2);

  EXPECT_EQ(std::tuple(lazy.retags, lazy.faults, lazy.page_flushes), std::tuple(1, 3, 1));
  EXPECT_EQ(std::tuple(eager.retags, eager.faults, eager.page_flushes), std::tuple(6, 0, 6));
  EXPECT_EQ(std::tuple(released.retags, released.faults, released.full_flushes),
            std::tuple(6, 3, 6));
}

TEST(Static, NeverEvicts) {
  Cores cores(pf_policy_static, 2);
  EXPECT_EQ(cores.visit(0), 0);
  EXPECT_EQ(cores.visit(5, 3), 1);
  EXPECT_EQ(cores.visit(6), PF_REFUSE);
  EXPECT_EQ(cores.visit(0, 1), 0);
}

TEST(Lru, SparesPinnedDomains) {
  Cores cores(pf_policy_lru, 2);
  cores.open(1, 0);
  cores.visit(2, 1);
  EXPECT_EQ(cores.open(3, 1), 1);
  EXPECT_EQ(cores.open(4, 2), PF_WAIT);
}

TEST(Vdom, GoesBackToThePreviousDomainUnlessThatIsOpen) {
  Cores cores(pf_policy_vdom, 2);
  for (const int pool : {1, 2, 3}) cores.visit(pool);
  EXPECT_EQ(cores.open(1, 1), 0) << "lru would take domain 1";
  EXPECT_EQ(cores.visit(3), 1);
}

TEST(Clock, GivesASecondChance) {
  Cores cores(pf_policy_clock, 3);
  for (const int pool : {1, 2, 3, 4, 2}) cores.visit(pool);
  EXPECT_EQ(cores.visit(5), 2) << "fifo would evict pool 2";
}

TEST(Random, FollowsTheSeed) {
  std::vector<int> pools;
  for (int entry = 0; entry < 500; ++entry) pools.push_back(entry % 6);
  const auto misses = [&](unsigned seed) {
    return outcome_of(on_one_core(pools), {"p", &pf_policy_random}, {.domains = 4, .seed = seed})
        .tally.misses;
  };
  EXPECT_EQ(misses(1), misses(1));
  EXPECT_NE(misses(1), misses(2));
}

TEST(Forecast, KeepsPopularPoolsThroughScansAndPartOfACycle) {
  std::vector<int> scans, cycle;
  for (int round = 0; round < 200; ++round) {
    for (const int pool : {0, 1, 2, 10 + round % 50, 60 + round % 50}) scans.push_back(pool);
    for (int pool = 0; pool < 5; ++pool) cycle.push_back(pool);
  }
  for (const auto& pools : {scans, cycle}) {
    EXPECT_EQ(tally_of(on_one_core(pools), pf_policy_lru, 4).misses, 1000u);
    EXPECT_LT(tally_of(on_one_core(pools), pf_policy_forecast, 4).misses, 600u);
  }
}

TEST(Forecast, FlushesByPageOnlyForSmallPoolsOnManyArmCores) {
  const auto by_page = [](unsigned cores, bool interrupts, const std::string& pages) {
    return outcome_of("0,0," + pages, {"p", &pf_policy_forecast},
                      {.cores = cores, .flush_interrupts = interrupts}, {{kCore, kPool, kPages}})
        .tally.page_flushes;
  };
  EXPECT_EQ(by_page(16, false, "2"), 1u);
  EXPECT_EQ(by_page(16, false, "50") + by_page(2, false, "2") + by_page(16, true, "2"), 0u);
}

TEST(Libmpk, LeavesMissesUnprotectedBelowFullRate) {
  const auto tally = [](unsigned rate) {
    const std::string rows = on_one_core({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
    const Tally t = outcome_of(rows, {"p", &pf_policy_libmpk, rate}, {.domains = 2}).tally;
    return std::tuple(t.misses, t.evictions, t.unprotected);
  };
  EXPECT_EQ(tally(100), std::tuple(10, 8, 0));
  EXPECT_EQ(tally(25), std::tuple(10, 2, 6));
  EXPECT_EQ(tally(0), std::tuple(10, 0, 8));
}

TEST(Flushes, GoByPageUntilAPoolIsLarge) {
  Cores cores(pf_policy_lru, 1);
  cores.visit(1, 0, 64);
  cores.visit(2, 0, 3);
  EXPECT_EQ(std::tuple(cores.tally.flushed_pages, cores.tally.asid_flushes), std::tuple(131, 0));
  cores.visit(3, 0, 65);
  EXPECT_EQ(std::tuple(cores.tally.flushed_pages, cores.tally.asid_flushes), std::tuple(131, 1))
      << "one flush serves the victim too";
}

TEST(AWrongPolicy, IsRefusedWithTheLineAndTheRule) {
  const auto refusal = [](pf_choice (*place)(const pf_request*)) {
    pf_policy policy{};
    policy.place = place;
    return refusal_of([&] { tally_of(on_one_core({4, 5}), policy, 2); });
  };
  EXPECT_EQ(
      refusal([](const pf_request*) { return pf_answer(2); }),
      "under p, line 1: the policy answered 2 for pool 4 on core 0, but there is no such domain");
  EXPECT_TRUE(
      refusal([](const pf_request*) { return pf_answer(0); }).starts_with("under p, line 2"));
  EXPECT_TRUE(refusal([](const pf_request*) { return pf_answer(PF_WAIT); }).ends_with("is open"));
  EXPECT_EQ(refusal(nullptr), "the policy p has no .place");
}

}  // namespace
}  // namespace pinfold::replay
