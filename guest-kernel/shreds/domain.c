// SPDX-License-Identifier: GPL-2.0-only

#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "domain.h"
#include "pool.h"
#include "space.h"
#include "thread.h"

/*
 * How long a thread waits before it has the open domains closed. Without this, a
 * shred that spins until another one has run would hold its domain for ever.
 */
#define LEASE_NS	NSEC_PER_MSEC

/* How often to ask a policy whose answers keep being overtaken by other cores. */
#define ATTEMPTS	4

const struct pf_policy *shred_policy __ro_after_init;
int shred_domain_count __ro_after_init = SHREDS_MAX_DOMAINS;

/* @other may be the lock domain, which has no lock. */
static void lock_domains(struct shred_space *space, int domain, int other)
{
	if (other == SHREDS_LOCK_DOMAIN || other == domain) {
		raw_spin_lock(&space->handovers[domain].lock);
		return;
	}
	raw_spin_lock(&space->handovers[min(domain, other)].lock);
	raw_spin_lock_nested(&space->handovers[max(domain, other)].lock, SINGLE_DEPTH_NESTING);
}

static void unlock_domains(struct shred_space *space, int domain, int other)
{
	if (other != SHREDS_LOCK_DOMAIN && other != domain)
		raw_spin_unlock(&space->handovers[other].lock);
	raw_spin_unlock(&space->handovers[domain].lock);
}

/* The caller holds the lock of the pool's domain, which is not pinned. */
static void vacate(struct shred_pool *pool)
{
	WRITE_ONCE(pool->space->domains[pool->domain].pool, PF_NO_POOL);
	WRITE_ONCE(pool->space->handovers[pool->domain].departed, pool);
}

static void evict(struct shred_pool *pool)
{
	guard(raw_spinlock)(&pool->lock);
	vacate(pool);
	shred_pool_retag(pool, SHREDS_LOCK_DOMAIN);
}

/* The caller holds the locks of @held and of the chosen domain. */
static int move(struct shred_pool *pool, int held, struct pf_choice choice)
{
	struct shred_space *space = pool->space;
	struct pf_domain *to = &space->domains[choice.domain];

	if (to->pool != choice.victim || READ_ONCE(pool->domain) != held)
		return -EAGAIN;
	if (to->pins || (held != SHREDS_LOCK_DOMAIN && space->domains[held].pins))
		return -EAGAIN;

	if (to->pool != PF_NO_POOL)
		evict(xa_load(&space->pools, to->pool));

	guard(raw_spinlock)(&pool->lock);
	/* No domain's lock covers a locked pool, so another core may have placed it. */
	if (pool->domain != held)
		return -EAGAIN;
	if (held != SHREDS_LOCK_DOMAIN)
		vacate(pool);
	shred_pool_retag(pool, choice.domain);
	WRITE_ONCE(to->pool, pool->number);
	return 0;
}

static struct pf_choice choose(const struct pf_request *request)
{
	/* A pool has one tag. If it is open elsewhere, this core must share it. */
	if (request->held != SHREDS_LOCK_DOMAIN && pf_pinned(request, request->held))
		return pf_answer(request->held);
	return shred_policy->place(request);
}

/* Returns the domain that @pool now owns and this core has pinned, or an errno. */
static int pin(struct shred_pool *pool)
{
	struct shred_space *space = pool->space;
	struct pf_request request = {
		.pool = pool->number,
		.held = READ_ONCE(pool->domain),
		.core = smp_processor_id(),
		.domain_count = space->domain_count,
		.domains = space->domains,
		.notes = space->notes,
	};
	struct pf_choice choice = choose(&request);
	struct pf_domain *domain;
	int err = 0;

	if (choice.domain == PF_WAIT)
		return -EBUSY;
	if (choice.domain == PF_REFUSE)
		return -ENOSPC;
	if (WARN_ONCE(choice.domain < 0 || choice.domain >= space->domain_count,
		      "shreds: policy %s chose domain %d of %d\n", shred_policy->name,
		      choice.domain, space->domain_count))
		return -EIO;

	domain = &space->domains[choice.domain];
	lock_domains(space, choice.domain, request.held);
	if (domain->pool != pool->number)
		err = move(pool, request.held, choice);
	if (!err)
		WRITE_ONCE(domain->pins, domain->pins + 1);
	unlock_domains(space, choice.domain, request.held);
	if (err)
		return err;

	if (shred_policy->opened) {
		request.held = choice.domain;
		shred_policy->opened(&request);
	}
	return choice.domain;
}

static bool may_flush(void)
{
	return !SHREDS_FLUSH_SENDS_IPI || !irqs_disabled();
}

/* This core has @domain pinned, so no other pool can come or go meanwhile. */
static void finish_handover(struct shred_pool *owner, int domain)
{
	struct shred_handover *handover = &owner->space->handovers[domain];
	/* Pairs with the release below, on a core that shares the domain. */
	struct shred_pool *departed = smp_load_acquire(&handover->departed);

	if (departed) {
		shred_pool_flush(departed);
		/* Whoever sees this may open the domain. */
		smp_store_release(&handover->departed, NULL);
	}
	shred_pool_flush(owner);
}

int shred_domain_try_open(struct shred_thread *thread)
{
	struct shred_space *space = thread->space;
	bool can_flush = may_flush();
	int domain = -EAGAIN;

	guard(preempt)();

	scoped_guard(irqsave) {
		if (thread->open != PF_NO_DOMAIN) {
			/* On x86, the program may have written the register since. */
			shred_arch_open(space, shred_space_tag(space, thread->open));
			return 0;
		}
		if (!can_flush ||
		    (READ_ONCE(space->starving) && READ_ONCE(space->waiter) != thread))
			return -EBUSY;

		for (int attempt = 0; attempt < ATTEMPTS && domain == -EAGAIN; attempt++)
			domain = pin(thread->pool);
	}
	if (domain < 0)
		return domain == -EAGAIN ? -EBUSY : domain;

	finish_handover(thread->pool, domain);

	guard(irqsave)();
	thread->open = domain;
	shred_arch_open(space, shred_space_tag(space, domain));
	return 0;
}

/* Returns true if that locked the pool. */
static bool unpin(struct shred_pool *pool, int number)
{
	struct pf_domain *domain = &pool->space->domains[number];

	guard(raw_spinlock)(&pool->space->handovers[number].lock);
	WRITE_ONCE(domain->pins, domain->pins - 1);
	if (domain->pins || shred_policy->leave != PF_LEAVE_LOCKED)
		return false;
	evict(pool);
	return true;
}

void shred_domain_close(struct shred_thread *thread)
{
	struct shred_space *space = thread->space;
	bool locked;

	scoped_guard(irqsave) {
		if (thread->open == PF_NO_DOMAIN)
			return;
		shred_arch_close(space);
		locked = unpin(thread->pool, thread->open);
		thread->open = PF_NO_DOMAIN;
	}

	/* If it cannot be done here, the next core to open the domain does it. */
	if (locked && may_flush())
		shred_pool_flush(thread->pool);

	/* Pairs with the barrier in wait_for_domain(). */
	smp_mb();
	if (READ_ONCE(space->waiter))
		irq_work_queue(&space->wake);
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
	/* Either a closing core sees the waiter, or the waiter sees its pin gone. */
	smp_mb();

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
