/* SPDX-License-Identifier: GPL-2.0-only */
/* Opens and closes domains for threads, and queues those that find none. */
#ifndef SHREDS_DOMAIN_H
#define SHREDS_DOMAIN_H

#include <linux/smv_twins.h>

#include "space.h"
#include "thread.h"

/* Fixed when the module loads. */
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

/* The last step of opening: the domain is pinned and ready, and interrupts are off. */
static inline void shred_domain_grant(struct shred_thread *thread, struct shred_domain *domain)
{
	thread->open = domain;
	/* The thread stays there afterwards, since its next pool may well be there too. */
	if (IS_ENABLED(CONFIG_SMV) && unlikely(domain->twin) && domain->twin != current->smv_root)
		smv_twin_load(domain->twin);
	shred_arch_open(thread->space->mm, domain->tag);
}

#endif /* SHREDS_DOMAIN_H */
