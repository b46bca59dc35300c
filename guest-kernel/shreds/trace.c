// SPDX-License-Identifier: GPL-2.0-only

#include <linux/moduleparam.h>
#include <linux/sched.h>
#include <pinfold/marker.h>

#include "decision.h"
#include "pool.h"
#include "space.h"
#include "thread.h"
#include "trace.h"

#define NONE	SHREDS_EVENT_NONE

static_assert(PF_NO_POOL == NONE && PF_NO_DOMAIN == NONE);

bool shred_tracing __ro_after_init;
module_param_named(trace, shred_tracing, bool, 0444);
MODULE_PARM_DESC(trace, "Mark each event, and make decisions one at a time");

static void emit(struct shreds_event event)
{
	pinfold_mark(PINFOLD_MARK_EVENT, (const char *)&event, sizeof(event));
}

void shred_trace_start(struct shred_space *space)
{
	static atomic_t processes;

	if (!shred_tracing)
		return;
	space->number = atomic_fetch_inc(&processes);
	emit((struct shreds_event){ SHREDS_EVENT_START, space->number, current->pid, NONE, NONE,
				    space->tag_count, NONE, shred_policy.open });
}

void shred_trace_end(struct shred_space *space)
{
	if (shred_tracing)
		emit((struct shreds_event){ SHREDS_EVENT_END, space->number, NONE, NONE, NONE,
					    NONE, NONE, NONE });
}

void __shred_trace(enum shreds_event_kind kind, struct shred_pool *pool, int pages, int domain,
		   int victim, int flush)
{
	struct shred_thread *thread = shred_thread_current();

	emit((struct shreds_event){ kind, pool->space->number, current->pid, pool->number, pages,
				    domain, victim, flush, thread->request.hint, thread->now });
}
