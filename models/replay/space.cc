// SPDX-License-Identifier: MIT
#include "replay/space.h"

#include <algorithm>
#include <array>
#include <utility>

#include "policy/rules.h"
#include "replay/refusal.h"

namespace pinfold::replay {
namespace {

// No hardware has more. Up to here, pf_lowest() searches, as it does in the kernel.
constexpr int kFewDomains = 16;

[[noreturn, gnu::noinline]] void blame(const Step& step, pf_choice choice, const char* objection) {
  throw Refusal(step.line, "the policy answered " + std::to_string(choice.domain) + " for pool " +
                               std::to_string(step.pool) + " on core " + std::to_string(step.core) +
                               ", but " + objection);
}

}  // namespace

Space::Space(const pf_policy& policy, const Machine& machine, int domains, Tally& tally)
    : policy_(policy),
      machine_(machine),
      tally_(tally),
      domains_(domains * machine.address_spaces),
      free_(domains_.size()),
      padded_(domains_.size() + 1 - PF_REFUSE),
      shown_(&padded_[-PF_REFUSE]) {
  for (pf_domain& domain : padded_) domain.pool = PF_NO_POOL;
  process_.cores = machine.cores;
  process_.keys = machine.keys;
  process_.flush_interrupts = machine.flush_interrupts;
  process_.random = machine.seed;
  process_.domains_per_space = domains;
  if (domains > kFewDomains) ranking_.emplace(std::span(shown_, domains_.size()));
}

Space::Pool& Space::pool_of(const Step& step) {
  if (step.slot >= pools_.size()) pools_.resize(step.slot + 1);
  Pool& pool = pools_[step.slot];
  pool.number = step.pool;
  pool.pages = step.pages;
  return pool;
}

pf_request Space::request_for(Pool& pool, const Lease& lease, uint32_t now) {
  return {.pool = pool.number,
          .held = pool.domain,
          .pages = pool.pages,
          .core = lease.core,
          .thread = lease.thread,
          .hint = lease.hint,
          .now = policy_.timed ? now : 0,
          .is_ahead = false,
          .history = &pool.history,
          .process = &process_,
          .domain_count = int(domains_.size()),
          .domains = shown_,
          .ranking = ranking_ ? &*ranking_ : nullptr};
}

pf_flush Space::flush_for(pf_flush chosen) const {
  return machine_.flush.value_or(chosen == PF_FLUSH_AUTO ? policy_.flush : chosen);
}

Decision Space::open(const Step& step) {
  Pool& pool = pool_of(step);
  const int held = pool.domain;
  process_.cores = std::max<unsigned>(process_.cores, step.core + 1);

  const Lease lease{step.core, step.slot, step.thread, step.hint};
  const pf_request request = request_for(pool, lease, step.now);
  const bool stays = held != PF_NO_DOMAIN && (policy_.sticky || domains_[held].pins);
  const pf_choice choice = stays ? pf_answer(held) : policy_.place(&request);

  if (choice.domain == PF_WAIT) {
    if (const char* objection = pf_check_wait(!leases_.empty())) blame(step, choice, objection);
    ++tally_.waits;
    return {PF_WAIT};
  }
  tally_.misses += held == PF_NO_DOMAIN;
  if (choice.domain == PF_REFUSE) {
    ++tally_.refusals;
    return {PF_REFUSE};
  }
  if (const char* objection = pf_check_form(choice, domains_.size()))
    blame(step, choice, objection);

  const bool moves = choice.domain != held;
  if (moves) move(step, pool, choice);
  ++tally_.opens;
  add_pins(choice.domain, 1, step.pages);
  if (policy_.opened) policy_.opened(&request, choice.domain);
  if (moves && policy_.ahead) tag_ahead(step, lease, request);
  if (moves) flush_moved();
  if (machine_.address_spaces > 1) enter_space(step.thread, choice.domain);

  if (step.kind == Step::kOpen) {
    leases_.push_back(lease);
  } else {
    unpin(lease, step.now);
  }
  return moves ? Decision{choice.domain, choice.victim, flush_for(choice.flush)} : Decision{held};
}

void Space::move(const Step& step, Pool& pool, pf_choice choice) {
  const Domain to = domains_[choice.domain];
  Pool* victim = to.owner == kNobody ? nullptr : &pools_[to.owner];
  const pf_flush how = flush_for(choice.flush);

  if (const char* objection =
          pf_check_move(choice, victim ? victim->number : PF_NO_POOL, to.pins)) {
    blame(step, choice, objection);
  }
  // No TLB holds a pool that was in no address space.
  if (machine_.address_spaces == 1 || pool.domain != PF_NO_DOMAIN) moved_.emplace_back(&pool, how);
  if (victim) {
    ++tally_.evictions;
    retag(*victim, PF_NO_DOMAIN);
    moved_.emplace_back(victim, how);
  }
  retag(pool, choice.domain);
  pool.history.domain = choice.domain;
  if (policy_.ahead) slots_[pool.number] = &pool - pools_.data();
}

void Space::tag_ahead(const Step& step, const Lease& lease, pf_request request) {
  std::array<const Pool*, PF_MAX_AHEAD> taken;
  size_t count = 0;

  while (count < taken.size()) {
    const auto named = slots_.find(policy_.ahead(&request));
    if (named == slots_.end() || pools_[named->second].domain != PF_NO_DOMAIN) break;

    Pool& pool = pools_[named->second];
    request = request_for(pool, lease, step.now);
    request.is_ahead = true;
    const pf_choice choice = policy_.place(&request);
    if (choice.domain == PF_WAIT || choice.domain == PF_REFUSE) break;
    if (const char* objection = pf_check_form(choice, domains_.size()))
      blame(step, choice, objection);

    move(step, pool, choice);
    add_pins(choice.domain, 1, pool.pages);
    if (policy_.opened) policy_.opened(&request, choice.domain);
    taken[count++] = &pool;
  }
  tally_.misses += count;
  tally_.tagged_ahead += count;
  for (const Pool* pool : std::span(taken).first(count)) add_pins(pool->domain, -1, pool->pages);
}

void Space::flush_moved() {
  for (const auto& [pool, how] : moved_)
    if (flush(*pool, how)) break;
  moved_.clear();
}

void Space::enter_space(uint32_t thread, int domain) {
  const int space = domain / process_.domains_per_space;
  const auto [current, is_first] = spaces_.try_emplace(thread, space);

  tally_.space_switches += is_first || std::exchange(current->second, space) != space;
}

Decision Space::close(const Step& step) {
  const auto lease = std::ranges::find(leases_, step.core, &Lease::core);
  if (lease == leases_.end()) return {PF_NO_DOMAIN};
  pools_[lease->slot].pages = step.pages;
  return release(lease, step.now);
}

void Space::end_lease(const Step& step) { release(leases_.begin(), step.now); }

Decision Space::release(std::vector<Lease>::iterator lease, uint32_t now) {
  const Lease ended = *lease;
  leases_.erase(lease);
  return unpin(ended, now);
}

Decision Space::unpin(const Lease& lease, uint32_t now) {
  Pool& pool = pools_[lease.slot];
  const int domain = pool.domain;

  add_pins(domain, -1, pool.pages);
  if (domains_[domain].pins) return {domain};

  pf_leave leave = policy_.leave;
  if (policy_.closed) {
    const pf_request request = request_for(pool, lease, now);
    leave = policy_.closed(&request);
  }
  if (leave == PF_LEAVE_TAGGED) return {domain};

  const pf_flush how = flush_for(PF_FLUSH_AUTO);
  retag(pool, PF_NO_DOMAIN);
  flush(pool, how);
  return {domain, pool.number, how};
}

void Space::add_pins(int domain, int pins, uint32_t pages) {
  shown_[domain].pins = domains_[domain].pins += pins;
  shown_[domain].pages = pages;
  if (ranking_) ranking_->mark(domain);
}

void Space::set_rank(int domain, uint64_t rank) {
  shown_[domain].rank = rank;
  if (ranking_) ranking_->mark(domain);
}

void Space::retag(Pool& pool, int domain) {
  if (pool.domain != PF_NO_DOMAIN) {
    domains_[pool.domain].owner = kNobody;
    shown_[pool.domain].pool = PF_NO_POOL;
    shown_[pool.domain].pages = 0;
    set_rank(pool.domain, 0);
    ++free_;
  }
  if (domain != PF_NO_DOMAIN) {
    domains_[domain].owner = &pool - pools_.data();
    shown_[domain].pool = pool.number;
    --free_;
  }
  pool.domain = domain;
  ++tally_.retags;

  // With several address spaces, a pool leaves one whole, and its pages keep their tag meanwhile.
  if (machine_.address_spaces > 1) {
    if (domain == PF_NO_DOMAIN) return;
    const int tag = domain % process_.domains_per_space;
    if (std::exchange(pool.tag, tag) == tag) return;
  }
  tally_.retagged_pages += pool.pages;
}

// Returns true if that flushed the whole process.
bool Space::flush(const Pool& pool, pf_flush how) {
  if (how == PF_FLUSH_AUTO) {
    const bool is_large = pool.pages > pf_auto_flush_pages(machine_.flush_interrupts);
    how = is_large ? PF_FLUSH_ASID : PF_FLUSH_PAGE;
  }
  if (how == PF_FLUSH_PAGE) {
    tally_.page_flushes += pool.pages > 0;
    tally_.flushed_pages += pool.pages;
    return false;
  }
  ++(how == PF_FLUSH_ALL ? tally_.full_flushes : tally_.asid_flushes);
  return true;
}

// The pool's pages are opened to every thread, and closed again.
void Space::unprotect(const Step& step) {
  const Pool& pool = pool_of(step);

  ++tally_.misses;
  ++tally_.unprotected;
  for (int time = 0; time < 2; ++time) {
    ++tally_.retags;
    tally_.retagged_pages += pool.pages;
    flush(pool, flush_for(PF_FLUSH_AUTO));
  }
}

}  // namespace pinfold::replay
