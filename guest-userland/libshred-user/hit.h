// SPDX-License-Identifier: MIT
// Opens and closes a pool's key. A hit takes no lock and makes no system call.
#ifndef LIBSHRED_USER_HIT_H
#define LIBSHRED_USER_HIT_H

#include <sys/rseq.h>

#include "keys.h"
#include "thread.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// As sched_getcpu(), without the call.
static inline unsigned this_core(void) {
  const struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

  return *(const volatile uint32_t *)&area->cpu_id_start;
}

static inline struct pf_request request_for(struct keys *keys, struct pool *pool, int held) {
  return (struct pf_request){
      .pool = pool->number,
      .held = held,
      .pages = pool->pages,
      .core = this_core(),
      .thread = shred_self.number,
      .hint = shred_self.hint,
      .now = UNLIKELY(shred_settings.policy.timed) ? shred_keys_read_clock() : 0,
      .history = &pool->history,
      .process = &keys->process,
      .domain_count = keys->domain_count,
      .domains = keys->shown,
  };
}

static inline void tell_opened(struct keys *keys, const struct pf_request *request, int domain) {
  keys->shown[domain].pages = request->pages;
  if (shred_settings.policy.opened) shred_settings.policy.opened(request, domain);
}

// There is no fence after the plain store. A thread that is about to wait makes up for that.
static inline void unpin(struct keys *keys, int domain, unsigned pin) {
  if (LIKELY(pin == ALONE)) {
    atomic_store_explicit(&keys->domains[domain].lowest_byte, 0, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
  } else {
    keys->domains[domain].pins -= SHARED;
  }
  if (UNLIKELY(keys->waiters)) shred_keys_wake();
}

// Returns the pin that it has added, or 0 unless the pool still has that domain and is to keep it.
static inline unsigned pin_held(struct keys *keys, struct pool *pool, int held) {
  struct domain *domain = &keys->domains[held];
  const struct pf_request request = request_for(keys, pool, held);
  unsigned others = 0, pin = ALONE;

  if (UNLIKELY(!atomic_compare_exchange_strong(&domain->pins, &others, ALONE))) {
    others = atomic_fetch_add(&domain->pins, pin = SHARED);
  }
  if (LIKELY(others < MOVING && domain->owner == pool) &&
      (LIKELY(shred_settings.policy.sticky) || others ||
       shred_settings.policy.place(&request).domain == held)) {
    tell_opened(keys, &request, held);
    return pin;
  }
  unpin(keys, held, pin);
  return 0;
}

// Returns as shred_keys_pin(), but sets `pin` to the one that it has added.
static inline int pin_domain(struct pool *pool, unsigned *pin) {
  struct keys *keys = shred_settings.keys;
  const int held = pool->domain;

  if (LIKELY(held >= 0 && !shred_settings.policy.serial && !keys->waiters &&
             (*pin = pin_held(keys, pool, held)))) {
    return held;
  }
  *pin = SHARED;
  return shred_keys_pin(pool);
}

static inline void open_domain(int domain) {
  open_one_key(shred_settings.keys->domains[domain].opener, &shred_settings.closed);
}

static inline void close_domain(struct pool *pool, int domain, unsigned pin) {
  struct keys *keys = shred_settings.keys;
  const bool stays =
      !shred_settings.policy.closed && shred_settings.policy.leave == PF_LEAVE_TAGGED;

  close_keys(&shred_settings.closed);
  if (LIKELY(stays)) return unpin(keys, domain, pin);
  shred_keys_unpin(pool, domain, pin);
}

#endif
