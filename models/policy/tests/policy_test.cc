// SPDX-License-Identifier: MIT
#include "policy/policy.h"

#include <gtest/gtest.h>

#include <vector>

extern "C" const pf_policy pf_policy_lazy, pf_policy_eager, pf_policy_static, pf_policy_lru;

namespace {

// Carries out a policy's choices as the driver does, on one thread.
class Host {
 public:
  Host(const pf_policy& policy, int count)
      : domains(count, {PF_NO_POOL, 0}), policy_(policy), notes_(count + 1) {}

  int enter(int pool, unsigned core = 0) {
    pf_request request{pool,           PF_NO_DOMAIN, core, int(domains.size()),
                       domains.data(), notes_.data()};
    for (int d = 0; d < request.domain_count; ++d) {
      if (domains[d].pool == pool) request.held = d;
    }
    const pf_choice choice = policy_.place(&request);
    if (choice.domain < 0) return choice.domain;

    if (choice.domain != request.held) {
      ++moves;
      EXPECT_EQ(domains.at(choice.domain).pins, 0u);
      EXPECT_EQ(domains[choice.domain].pool, choice.victim);
      if (request.held != PF_NO_DOMAIN) domains[request.held].pool = PF_NO_POOL;
      domains[choice.domain].pool = pool;
    }
    request.held = choice.domain;
    if (policy_.opened) policy_.opened(&request);
    return choice.domain;
  }

  std::vector<pf_domain> domains;
  int moves = 0;

 private:
  const pf_policy& policy_;
  std::vector<unsigned long long> notes_;
};

TEST(PerCorePolicies, UseTheCoresOwnDomain) {
  for (const pf_policy* policy : {&pf_policy_lazy, &pf_policy_eager}) {
    Host host(*policy, 4);
    EXPECT_EQ(host.enter(7, 2), 2);
    EXPECT_EQ(host.enter(8, 2), 2);
    EXPECT_EQ(host.enter(8, 3), 3);
    EXPECT_EQ(host.enter(9, 13), 1);
  }
}

TEST(PerCorePolicies, BorrowOrWaitWhereCoresOutnumberDomains) {
  Host host(pf_policy_lazy, 3);
  host.domains[host.enter(1, 2)].pins = 1;
  EXPECT_EQ(host.enter(2, 1), 1);
  EXPECT_EQ(host.enter(2, 5), 1) << "it stays where it is";
  EXPECT_EQ(host.enter(3, 5), 0) << "it borrows the next";
  host.domains[0].pins = host.domains[1].pins = 1;
  EXPECT_EQ(host.enter(4, 5), PF_WAIT);
}

TEST(Static, NeverEvicts) {
  Host host(pf_policy_static, 2);
  EXPECT_EQ(host.enter(0), 0);
  EXPECT_EQ(host.enter(5, 3), 1);
  EXPECT_EQ(host.enter(6), PF_REFUSE);
  EXPECT_EQ(host.enter(0, 1), 0);
}

TEST(Lru, MissesTenAndEightTimesOnBeladysString) {
  for (const auto& [domains, misses] : {std::pair{3, 10}, std::pair{4, 8}}) {
    Host host(pf_policy_lru, domains);
    for (const int pool : {1, 2, 3, 4, 1, 2, 5, 1, 2, 3, 4, 5}) host.enter(pool);
    EXPECT_EQ(host.moves, misses);
  }
}

TEST(Lru, SparesPinnedDomains) {
  Host host(pf_policy_lru, 2);
  host.domains[host.enter(1)].pins = 1;
  host.enter(2);
  EXPECT_EQ(host.enter(3), 1);
  host.domains[1].pins = 1;
  EXPECT_EQ(host.enter(4), PF_WAIT);
}

}  // namespace
