// SPDX-License-Identifier: GPL-2.0-only

#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "domain.h"
#include "handover.h"
#include "pool.h"
#include "space.h"
#include "thread.h"

/*
 * How long a thread waits before it has the open domains closed. Without this, a
 * shred that spins until another one has run would hold its domain for ever.
 */
#define LEASE_NS	NSEC_PER_MSEC

int shred_domain_count __ro_after_init = SHREDS_MAX_DOMAINS;

static bool may_flush(void)
{
	return !SHREDS_FLUSH_SENDS_IPI || !irqs_disabled();
}

int shred_domain_try_open(struct shred_thread *thread)
{
	struct shred_space *space = thread->space;
	struct shred_handover handover __uninitialized;
	bool can_flush = may_flush();
	int domain;

	guard(preempt)();

	scoped_guard(irqsave) {
		if (thread->open) {
			/* With keys, the program may have written the register since. */
			shred_domain_grant(thread, thread->open);
			shred_arch_sync_rights();
			return 0;
		}
		if (!can_flush ||
		    (READ_ONCE(space->starving) && READ_ONCE(space->waiter) != thread))
			return -EBUSY;

		domain = shred_handover_pin(thread, &handover);
	}
	if (domain < 0)
		return domain;

	shred_handover_finish(space, &handover);

	guard(irqsave)();
	shred_domain_grant(thread, &space->domains[domain]);
	shred_arch_sync_rights();
	return 0;
}

void shred_domain_close(struct shred_thread *thread)
{
	struct shred_space *space = thread->space;
	bool locked;

	scoped_guard(irqsave) {
		if (!thread->open)
			return;
		shred_arch_close(space->mm);
		shred_arch_sync_rights();
		locked = shred_handover_unpin(thread, thread->open - space->domains);
		thread->open = NULL;
	}

	/* If it cannot be done here, the next core to open the domain does it. */
	if (locked && may_flush())
		shred_pool_flush(space, &thread->pool, 1);
	shred_space_wake_waiter(space);
}

static void end_lease(void *space)
{
	struct shred_thread *thread = shred_thread_current();

	if (thread && thread->space == space)
		shred_domain_close(thread);
}

/* The caller is first in line: it holds the turnstile. */
static int wait_for_domain(struct shred_thread *thread)
{
	struct shred_space *space = thread->space;
	int err, waited;

	WRITE_ONCE(space->waiter, thread);
	/* That takes each lock. So a closing core sees the waiter, or the waiter sees its pin gone. */
	scoped_guard(irqsave)
		shred_handover_count_changes(space);

	for (;;) {
		waited = __wait_event_hrtimeout(space->closed,
						(err = shred_domain_try_open(thread)) != -EBUSY,
						ns_to_ktime(LEASE_NS), TASK_KILLABLE);
		if (waited != -ETIME)
			break;
		WRITE_ONCE(space->starving, true);
		on_each_cpu(end_lease, space, true);
	}

	WRITE_ONCE(space->starving, false);
	WRITE_ONCE(space->waiter, NULL);
	return waited ? -EINTR : err;
}

int shred_domain_open(struct shred_thread *thread)
{
	int err = shred_domain_try_open(thread);

	if (err != -EBUSY)
		return err;

	thread->waiting = true;
	err = mutex_lock_killable(&thread->space->turnstile);
	if (!err) {
		err = wait_for_domain(thread);
		mutex_unlock(&thread->space->turnstile);
	}
	thread->waiting = false;
	return err;
}
