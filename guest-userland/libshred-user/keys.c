// SPDX-License-Identifier: MIT
#include "keys.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pinfold/marker.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "hit.h"
#include "rules.h"

// In place of a domain, beside those in keys.h.
enum { MUST_WAIT = PF_WAIT, OVERTAKEN = -4 };

struct waiter {
  struct waiter *_Atomic next;
  struct pool *pool;
  atomic_int is_woken;
};

static const struct pf_policy *const policy = &shred_settings.policy;

static void membarrier(int command) {
  if (syscall(SYS_membarrier, command, 0, 0)) shred_die("membarrier: %m");
}

// The caller holds keys->lock, from here to shred_keys_pin().

static bool take_keys(struct keys *keys) {
  const int wanted = shred_settings.domains, before = errno;
  uint32_t closed = 0;
  int count = 0;

  for (int key; count < (wanted ?: MAX_DOMAINS); count++) {
    if ((key = pkey_alloc(0, PKEY_DISABLE_ACCESS)) < 0) break;
    keys->domains[count].key = key;
    keys->domains[count].opener = opener_of(key);
    closed |= closing_bits(key);
  }
  // The result would pass for one with as many domains as were asked for.
  if (count < wanted) shred_die("%d of the %d protection keys are to be had", count, wanted);
  errno = before;
  if (!count) return false;

  shred_change_settings(closed);
  membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  for (int domain = 0; domain <= MAX_DOMAINS; domain++) keys->shown[domain].pool = PF_NO_POOL;
  keys->process = (struct pf_process){.cores = sysconf(_SC_NPROCESSORS_ONLN),
                                      .keys = true,
                                      .flush_interrupts = FLUSH_INTERRUPTS,
                                      .random = shred_settings.seed,
                                      .domains_per_space = count};
  keys->domain_count = count;
  return true;
}

// Wakes the first in line, and those who could join `opened`.
static void wake(struct keys *keys, struct pool *opened) {
  for (struct waiter *each = keys->waiters; each; each = each->next) {
    if ((each == keys->waiters || each->pool == opened) && !atomic_exchange(&each->is_woken, 1)) {
      syscall(SYS_futex, &each->is_woken, FUTEX_WAKE_PRIVATE, 1);
    }
  }
}

// Fails if a thread has the domain pinned. Otherwise none can, until end_move().
static bool begin_move(struct keys *keys, int domain) {
  return atomic_compare_exchange_strong(&keys->domains[domain].pins, &(unsigned){0}, MOVING);
}

static void end_move(struct keys *keys, int domain) { keys->domains[domain].pins -= MOVING; }

// The pool's domains, the old and the new, are MOVING.
static void retag(struct keys *keys, struct pool *pool, int domain) {
  if (pool->domain != PF_NO_DOMAIN) {
    struct pf_domain *shown = &keys->shown[pool->domain];

    keys->domains[pool->domain].owner = NULL;
    shown->pool = PF_NO_POOL;
    shown->pages = shown->rank = 0;
  }
  shred_protect(pool, domain == PF_NO_DOMAIN ? SHUT : keys->domains[domain].key);
  if (domain != PF_NO_DOMAIN) {
    keys->domains[domain].owner = pool;
    keys->shown[domain].pool = pool->number;
    pool->has_held = true;
    pool->history.domain = domain;
  }
  pool->domain = domain;
  pinfold_mark(PINFOLD_MARK_USER_COUNT(PINFOLD_RETAGS), NULL, 0);
}

// Fails if a hit has pinned one of the two domains since the policy was asked.
static bool move(struct keys *keys, struct pool *pool, int to) {
  const int from = pool->domain;

  if (!begin_move(keys, to)) return false;
  const bool can_leave = from == PF_NO_DOMAIN || begin_move(keys, from);
  if (can_leave) {
    if (keys->domains[to].owner) retag(keys, keys->domains[to].owner, PF_NO_DOMAIN);
    retag(keys, pool, to);
    if (from != PF_NO_DOMAIN) end_move(keys, from);
  }
  end_move(keys, to);
  return can_leave;
}

// A hit does not tell the policy of its pin. Returns a bit for each domain that is pinned.
static unsigned show_pins(struct keys *keys) {
  unsigned pinned = 0;

  for (int domain = 0; domain < keys->domain_count; domain++) {
    const unsigned word = keys->domains[domain].pins, pins = word / SHARED + (word & ALONE);

    if (keys->shown[domain].pins != pins) keys->shown[domain].pins = pins;
    pinned |= !!pins << domain;
  }
  return pinned;
}

static const char *objection_to(struct keys *keys, struct pf_choice choice, int held,
                                unsigned pinned) {
  if (choice.domain == PF_REFUSE) return NULL;
  if (choice.domain == PF_WAIT) return pf_check_wait(pinned);

  const char *objection = pf_check_form(choice, keys->domain_count);
  if (objection || choice.domain == held) return objection;
  const struct pool *owner = keys->domains[choice.domain].owner;
  return pf_check_move(choice, owner ? owner->number : PF_NO_POOL, pinned >> choice.domain & 1);
}

// libmpk serves some misses with page protection, in place of an eviction.
static bool falls_back(struct keys *keys) {
  for (int domain = 0; domain < keys->domain_count; domain++) {
    if (!keys->domains[domain].owner) return false;
  }
  keys->credit += shred_settings.eviction_rate;
  if (keys->credit < 100) return true;
  keys->credit -= 100;
  return false;
}

static struct pf_choice checked(struct keys *keys, const struct pf_request *request,
                                struct pf_choice choice, unsigned pinned) {
  const char *objection = objection_to(keys, choice, request->held, pinned);

  if (objection) {
    shred_die("the policy answered %d for pool %d on core %u, but %s", choice.domain, request->pool,
              request->core, objection);
  }
  return choice;
}

// Linux flushes for each pool, so this saves nothing here. The policy decides as in the driver.
static void tag_ahead(struct keys *keys, struct pf_request request) {
  int taken[PF_MAX_AHEAD], count = 0;

  while (count < PF_MAX_AHEAD) {
    const int number = policy->ahead(&request);
    struct pool *pool = number < 0 ? NULL : shred_known_pool(number);

    if (!pool || !pool->has_held || pool->domain != PF_NO_DOMAIN) break;
    // Its pages may be open to visitors.
    if (shred_settings.eviction_rate < 100) break;
    const unsigned pinned = show_pins(keys);
    request = request_for(keys, pool, PF_NO_DOMAIN);
    request.is_ahead = true;
    const int domain = checked(keys, &request, policy->place(&request), pinned).domain;
    if (domain < 0 || !move(keys, pool, domain)) break;
    keys->domains[taken[count++] = domain].pins += SHARED;
    tell_opened(keys, &request, domain);
  }
  while (count--) keys->domains[taken[count]].pins -= SHARED;
}

// Returns the domain that it has pinned, or what stands in place of one.
static int place(struct keys *keys, struct pool *pool, bool is_next) {
  const int held = pool->domain;
  const unsigned pinned = show_pins(keys);
  // A pool has one key. If it is open in another thread, this one must share that.
  const bool joins = held != PF_NO_DOMAIN && pinned >> held & 1;

  if (held == PF_NO_DOMAIN && shred_settings.eviction_rate < 100) {
    if (shred_join_visit(pool)) return VISITING;
    if (is_next && falls_back(keys)) return shred_begin_visit(pool), VISITING;
  }
  // Those who join do not queue, since the threads in the pool may be waiting for them.
  if (!joins && !is_next) return MUST_WAIT;

  const struct pf_request request = request_for(keys, pool, held);
  const bool stays = joins || (held != PF_NO_DOMAIN && policy->sticky);
  const struct pf_choice choice =
      checked(keys, &request, stays ? pf_answer(held) : policy->place(&request), pinned);

  if (choice.domain < 0) return choice.domain;
  if (choice.domain != held && !move(keys, pool, choice.domain)) return OVERTAKEN;
  keys->domains[choice.domain].pins += SHARED;
  tell_opened(keys, &request, choice.domain);
  if (policy->ahead && choice.domain != held) tag_ahead(keys, request);
  return choice.domain;
}

// Returns the link that points to `waiter`. With NULL, that is the end of the line.
static struct waiter *_Atomic *link_to(struct keys *keys, struct waiter *waiter) {
  struct waiter *_Atomic *link = &keys->waiters;

  while (*link != waiter) link = &(*link)->next;
  return link;
}

static int place_in_turn(struct keys *keys, struct pool *pool) {
  struct waiter self = {.pool = pool};
  bool is_in_line = false;
  int domain;

  for (;;) {
    domain = place(keys, pool, !keys->waiters || keys->waiters == &self);
    if (domain == OVERTAKEN) continue;
    if (domain != MUST_WAIT) break;
    if (!is_in_line) {
      *link_to(keys, NULL) = &self;
      // Either a closing thread sees the line, or the next try sees its pin gone. See unpin().
      if (keys->waiters == &self) membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
      is_in_line = true;
      continue;
    }
    pthread_mutex_unlock(&keys->lock);
    syscall(SYS_futex, &self.is_woken, FUTEX_WAIT_PRIVATE, 0, NULL);
    pthread_mutex_lock(&keys->lock);
    self.is_woken = 0;
  }
  if (is_in_line) *link_to(keys, &self) = self.next;
  wake(keys, pool);
  return domain;
}

int shred_keys_pin(struct pool *pool) {
  struct keys *keys = shred_settings.keys;
  const int before = errno;

  pthread_mutex_lock(&keys->lock);
  const int domain = keys->domain_count || take_keys(keys) ? place_in_turn(keys, pool) : REFUSED;
  pthread_mutex_unlock(&keys->lock);
  errno = before;
  return domain;
}

void shred_keys_wake(void) {
  struct keys *keys = shred_settings.keys;

  pthread_mutex_lock(&keys->lock);
  wake(keys, NULL);
  pthread_mutex_unlock(&keys->lock);
}

void shred_keys_unpin(struct pool *pool, int domain, unsigned pin) {
  struct keys *keys = shred_settings.keys;

  pthread_mutex_lock(&keys->lock);
  if (!(keys->domains[domain].pins -= pin)) {
    const struct pf_request request = request_for(keys, pool, domain);

    keys->shown[domain].pins = 0;
    if ((policy->closed ? policy->closed(&request) : policy->leave) != PF_LEAVE_TAGGED &&
        begin_move(keys, domain)) {
      retag(keys, pool, PF_NO_DOMAIN);
      end_move(keys, domain);
    }
  }
  wake(keys, NULL);
  pthread_mutex_unlock(&keys->lock);
}

unsigned shred_keys_read_clock(void) {
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000U + now.tv_nsec;
}

void shred_keys_give_back(void) {
  for (int key = 1; key < KEY_COUNT; key++) {
    if (shred_settings.closed & closing_bits(key)) pkey_free(key);
  }
  shred_change_settings(0);
}
