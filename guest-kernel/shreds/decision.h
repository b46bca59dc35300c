/* SPDX-License-Identifier: GPL-2.0-only */
/* The policy that the module's parameters chose, and how it is asked. */
#ifndef SHREDS_DECISION_H
#define SHREDS_DECISION_H

#include <linux/sched/clock.h>
#include <linux/smp.h>

#include "pool.h"
#include "space.h"
#include "thread.h"
#include "trace.h"

/* Fixed when the module loads. The parameters "open" and "trace" have been applied. */
extern struct pf_policy shred_policy;
extern bool shred_protects;
/* The parameter "flush", or -1 if the policy has its way. */
extern int shred_forced_flush;

int shred_policy_init(void);
/* Fill in the policy's view of a new space. */
void shred_policy_prepare(struct shred_space *space);
/* Likewise, the parts of a new thread's request that never change. */
void shred_policy_prepare_thread(struct shred_thread *thread);
/* Log the first wrong answer since the module was loaded, and return -EIO. */
int shred_policy_blame(struct shred_pool *pool, struct pf_choice choice, const char *objection);

/* Only the thread's own core uses its request, with interrupts off. */
static inline struct pf_request *shred_policy_request(struct shred_thread *thread,
						      struct shred_pool *pool, int held, int pages)
{
	struct pf_request *request = &thread->request;

	request->pool = pool->number;
	request->held = held;
	request->pages = pages;
	request->core = raw_smp_processor_id();
	request->history = &pool->history;
	return request;
}

/* Before each decision. A trace has the time in any case, for the policies of its replay. */
static inline void shred_policy_read_clock(struct shred_thread *thread)
{
	if (likely(!shred_policy.timed && !shred_tracing))
		return;
	thread->now = local_clock();
	if (shred_policy.timed)
		thread->request.now = thread->now;
}

static inline enum pf_flush shred_policy_flush(enum pf_flush chosen)
{
	if (shred_forced_flush >= 0)
		return shred_forced_flush;
	return chosen == PF_FLUSH_AUTO ? shred_policy.flush : chosen;
}

#endif /* SHREDS_DECISION_H */
