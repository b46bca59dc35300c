// SPDX-License-Identifier: MIT
// Gives a process's protection keys to its pools, as the policy decides. 32-bit ARM has none.
//
// The invariant: while a thread has a key open, only one pool's pages are accessible with it.
//
// It holds because a thread pins a key's domain before it opens the key, and unpins it after it
// has closed the key. A domain changes hands only while nobody has it pinned, and the old owner is
// shut first. The kernel has flushed the TLBs when mprotect() returns.
#ifndef LIBSHRED_USER_KEYS_H
#define LIBSHRED_USER_KEYS_H

#include "pools.h"

// A domain's pins. A hit that finds none adds ALONE, which has the lowest byte to itself, so that a
// plain store can take it away. Every other thread adds SHARED. MOVING is there while the domain
// changes hands.
#define ALONE 1U
#define SHARED (1U << 8)
#define MOVING (1U << 31)
// In place of a domain.
enum { VISITING = PF_NO_DOMAIN, REFUSED = PF_REFUSE };

struct domain {
  // Of the threads that have it open, or are about to.
  union {
    atomic_uint pins;
    atomic_uchar lowest_byte;
  };
  // Stable for a thread that has pinned it while it was not MOVING.
  struct pool *owner;
  int key;
  // For open_one_key().
  uint32_t opener;
} __attribute__((aligned(64)));

struct keys {
  // 0 before the first shred.
  int domain_count;
  // Threads that wait for a domain, the earliest first. It changes under the lock.
  struct waiter *_Atomic waiters;
  struct domain domains[MAX_DOMAINS];

  // The policy's copy of the domains, with room for a write at any of its answers, and its memory.
  struct pf_domain slack[-PF_REFUSE], shown[MAX_DOMAINS + 1];
  struct pf_process process;

  // Held for everything but a hit.
  pthread_mutex_t lock __attribute__((aligned(64)));
  // Misses add the eviction rate to this, and an eviction takes 100.
  unsigned credit;
};

#pragma GCC visibility push(hidden)

// These three take the lock. hit.h has the ways that do not.

// Returns the domain that the pool now owns and this thread has pinned as SHARED. With VISITING,
// the thread has become a visitor instead. With REFUSED, there are no keys, or the policy has none
// for it.
int shred_keys_pin(struct pool *pool);
void shred_keys_unpin(struct pool *pool, int domain, unsigned pin);
// For the first thread in line, after a pin has gone.
void shred_keys_wake(void);

// For a request.
unsigned shred_keys_read_clock(void);

// In a child of fork(), which has no pools.
void shred_keys_give_back(void);

#pragma GCC visibility pop

#endif
