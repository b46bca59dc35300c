/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Multiplexes a process's pools over the hardware's domains.
 *
 * The invariant: while a core has a domain open, no page table and no TLB entry
 * that the core can use tags another pool of that process with the domain.
 *
 * It holds because an open domain is pinned, a pinned domain keeps its owner, and
 * a domain changes hands in this order: lock the old owner, tag the new one, pin,
 * flush both, and only then open. None of this depends on the policy. The flushes
 * come last and under no lock, because on x86 they wait for other cores.
 */
#ifndef SHREDS_DOMAIN_H
#define SHREDS_DOMAIN_H

#include "policy.h"

struct shred_thread;

/* Fixed when the module loads. */
extern const struct pf_policy *shred_policy;
extern int shred_domain_count;

/*
 * Open current's pool on this core. It stays open until shred_domain_close(), a
 * context switch or the end of its lease, after which an access faults.
 *
 * -EBUSY: try_open found no domain. -ENOSPC: the policy refuses the pool.
 * -EINTR: the thread was killed while it waited. -EIO: the policy is at fault.
 */
int shred_domain_try_open(struct shred_thread *thread);
int shred_domain_open(struct shred_thread *thread);

/* Safe in any context, the scheduler's included, if @thread is current. */
void shred_domain_close(struct shred_thread *thread);

#endif /* SHREDS_DOMAIN_H */
