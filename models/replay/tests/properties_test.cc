// SPDX-License-Identifier: MIT
// Seeded random traces.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <list>
#include <map>
#include <random>

#include "replaying.h"

namespace pinfold::replay {
namespace {

using Random = std::mt19937;

// Low numbers are the more popular.
int draw(Random& random, int bound) { return random() % (1 + random() % bound); }

std::vector<int> random_pools(Random& random, int length, int pools) {
  std::vector<int> drawn(length);
  for (int& pool : drawn) pool = draw(random, pools);
  return drawn;
}

// Two processes whose shreds overlap in time, as a kernel would record them.
std::string random_recording(Random& random, int cores, int pools) {
  std::string rows = "0,start,0,,,1,,entry\n0,start,1,,,1,,entry\n";
  std::vector<std::string> open(cores);

  for (int event = 0; event < 200; ++event) {
    const int core = random() % cores;
    const bool closes = !open[core].empty();
    if (!closes) {
      const int process = random() % 2, pool = draw(random, pools);
      open[core] = std::to_string(process) + "," + std::to_string(pool) + "," +
                   std::to_string(1 + pool * pool) + ",0,,\n";
    }
    rows += std::to_string(core) + (closes ? ",close," : ",open,") + open[core];
    if (closes) open[core].clear();
  }
  return rows;
}

// Tries every victim. A set of pools is a bit mask.
uint64_t fewest_misses(const std::vector<int>& pools, int domains) {
  std::map<unsigned, uint64_t> best{{0, 0}};

  for (const int pool : pools) {
    std::map<unsigned, uint64_t> next;
    const auto reach = [&](unsigned held, uint64_t misses) {
      next[held] = std::min(next.try_emplace(held, misses).first->second, misses);
    };
    for (const auto& [held, misses] : best) {
      const unsigned grown = held | 1u << pool;
      if (std::popcount(grown) <= domains) {
        reach(grown, misses + (grown != held));
        continue;
      }
      for (unsigned rest = held; rest; rest &= rest - 1) reach(grown ^ (rest & -rest), misses + 1);
    }
    best = next;
  }
  return std::ranges::min_element(best, {}, [](const auto& each) { return each.second; })->second;
}

uint64_t plain_lru_misses(const std::vector<int>& pools, size_t domains) {
  std::list<int> held;
  uint64_t misses = 0;

  for (const int pool : pools) {
    misses += !held.remove(pool);
    held.push_front(pool);
    if (held.size() > domains) held.pop_back();
  }
  return misses;
}

const pf_policy kErratic = [] {
  pf_policy policy{};
  policy.place = [](const pf_request* request) {
    return pf_take(request, pf_unpinned_from(request, pf_random(request, request->domain_count)));
  };
  policy.closed = [](const pf_request* request) { return pf_leave(!pf_random(request, 8)); };
  policy.ahead = [](const pf_request* request) { return int(pf_random(request, 40)); };
  return policy;
}();

const pf_policy* const kGiveEveryPoolADomain[] = {
    &pf_policy_clock, &pf_policy_eager,  &pf_policy_fifo,     &pf_policy_forecast, &pf_policy_lazy,
    &pf_policy_lru,   &pf_policy_random, &pf_policy_released, &pf_policy_vdom,     &kErratic};

TEST(Optimum, EqualsASearchOfEveryChoice) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const int domains = 1 + seed % 4;
    const auto pools = random_pools(random, 40, 8);
    ASSERT_EQ(tally_of(on_one_core(pools), kOptimum, domains).misses, fewest_misses(pools, domains))
        << "seed " << seed;
  }
}

TEST(Optimum, IsBeatenByNoPolicyOnAPlainTrace) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const int domains = 1 + seed % 24;
    std::string rows;
    for (const int pool : random_pools(random, 300, 4 * domains)) {
      rows += std::to_string(random() % 6) + "," + std::to_string(pool) + "\n";
    }
    const uint64_t fewest = tally_of(rows, kOptimum, domains).misses;
    for (const pf_policy* policy : kGiveEveryPoolADomain) {
      ASSERT_LE(fewest, tally_of(rows, *policy, domains).misses) << "seed " << seed;
    }
  }
}

TEST(Optimum, IsBeatenByNoPolicyWhereShredsOverlapAndWait) {
  uint64_t waits = 0;

  for (unsigned seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const int domains = 1 + seed % 5;
    const std::string rows = random_recording(random, 1 + seed % 8, 12);
    const Tally best = tally_of(rows, kOptimum, domains, kRecorded);
    waits += best.waits;
    for (const pf_policy* policy : kGiveEveryPoolADomain) {
      ASSERT_LE(best.misses, tally_of(rows, *policy, domains, kRecorded).misses) << "seed " << seed;
    }
  }
  EXPECT_GT(waits, 100u);
}

TEST(Lru, EqualsAPlainListWithFewDomainsAndWithMany) {
  for (const int domains : {1, 16, 17, 31, 32, 100, 257}) {
    Random random(domains);
    const auto pools = random_pools(random, 3000, 4 * domains);
    EXPECT_EQ(tally_of(on_one_core(pools), pf_policy_lru, domains).misses,
              plain_lru_misses(pools, domains));
  }
}

TEST(CleanRows, GiveWhatTheGeneralParserGives) {
  const std::string fields[] = {"",     "0",    "7",     "4095",    "12345678", "123456789", "09",
                                "open", "Open", "close", "migrate", "migrates", "asid",      "1:"};
  const auto parsed = [](const std::string& text) {
    std::istringstream in(text);
    Row row{};
    const std::string refusal = refusal_of([&] { Rows(in, kRecorded).next(row); });
    return std::pair(refusal, refusal.empty() ? row.values : Row{}.values);
  };
  Random random(1);
  int accepted = 0;

  for (int round = 0; round < 1000; ++round) {
    std::string text = "3";
    for (int column = 1; column < 8; ++column) {
      const bool word = column == 1 || column == 7;
      text += "," + fields[random() % 8 ? random() % 7 * !word : random() % std::size(fields)];
    }
    // A blank makes a row unclean.
    ASSERT_EQ(parsed(text), parsed(" " + text)) << text;
    accepted += parsed(text).first.empty();
  }
  EXPECT_GT(accepted, 300);
}

TEST(Ranking, EqualsASearch) {
  for (int count = 1; count < 40; ++count) {
    Random random(count);
    std::vector<pf_domain> domains(count + 1);
    Ranking ranking({domains.data(), size_t(count)});
    pf_request searching{};
    searching.domains = domains.data();
    searching.domain_count = count;

    for (int change = 0; change < 300; ++change) {
      const int domain = random() % count;
      domains[domain].rank = uint64_t(random() % 5) - 1;
      domains[domain].pins = random() % 2;
      ranking.mark(domain);
      if (random() % 2) continue;
      ASSERT_EQ(ranking.winner(), pf_lowest(&searching));
    }
  }
}

}  // namespace
}  // namespace pinfold::replay
