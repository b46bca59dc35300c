// SPDX-License-Identifier: GPL-2.0-only

#include "decision.h"
#include "handover.h"
#include "rules.h"

/* How often to ask a policy whose answers keep being overtaken by other cores. */
#define ATTEMPTS	3

/* For a serial policy, held around every call of it and every change to a domain. */
static DEFINE_RAW_SPINLOCK(serial_lock);

/**
 * struct attempt - one question to the policy, and what came of it
 * @thread: On whose behalf it is asked.
 * @held: The pool's domain when it was asked.
 * @pages: The pool's size then.
 * @choice: The answer.
 * @objection: Why it was not carried out, if that may be the policy's fault.
 */
struct attempt {
	struct shred_thread *thread;
	int held;
	int pages;
	struct pf_choice choice;
	const char *objection;
};

/* @other may be the lock domain, which has no lock. */
static void lock_domains(struct shred_space *space, int domain, int other)
{
	if (other == SHREDS_LOCK_DOMAIN || other == domain) {
		raw_spin_lock(&space->domains[domain].lock);
		return;
	}
	raw_spin_lock(&space->domains[min(domain, other)].lock);
	raw_spin_lock_nested(&space->domains[max(domain, other)].lock, SINGLE_DEPTH_NESTING);
}

static void unlock_domains(struct shred_space *space, int domain, int other)
{
	if (other != SHREDS_LOCK_DOMAIN && other != domain)
		raw_spin_unlock(&space->domains[other].lock);
	raw_spin_unlock(&space->domains[domain].lock);
}

/* The caller holds the domain's lock, here and in the next two. */
static void set_owner(struct shred_space *space, int domain, struct shred_pool *pool)
{
	space->domains[domain].owner = pool;
	space->domains[domain].changes++;
	space->domains[domain].is_ready = false;
	WRITE_ONCE(space->shown[domain].pool, pool ? pool->number : PF_NO_POOL);
}

/* The pool's domain is not pinned. */
static void vacate(struct shred_pool *pool)
{
	struct shred_space *space = pool->space;
	struct shred_domain *domain = &space->domains[pool->domain];

	set_owner(space, pool->domain, NULL);
	space->shown[pool->domain].pages = 0;
	space->shown[pool->domain].rank = 0;
	/* A pool that was tagged ahead can go before the one that it replaced is flushed. */
	WRITE_ONCE(domain->departed, domain->departed ? SHREDS_ANY_POOL : pool);
}

static void evict(struct shred_pool *pool, enum pf_flush flush)
{
	guard(raw_spinlock)(&pool->lock);
	vacate(pool);
	shred_pool_retag(pool, SHREDS_LOCK_DOMAIN, flush);
}

/* The caller holds the locks of the held domain and of the chosen one. */
static int move(struct shred_pool *pool, struct attempt *attempt)
{
	struct shred_space *space = pool->space;
	struct pf_choice choice = attempt->choice;
	struct shred_domain *to = &space->domains[choice.domain];
	enum pf_flush flush = shred_policy_flush(choice.flush);
	int held = attempt->held;

	if (READ_ONCE(pool->domain) != held ||
	    (held != SHREDS_LOCK_DOMAIN && space->domains[held].pins))
		return -EAGAIN;
	attempt->objection = pf_check_move(choice, to->owner ? to->owner->number : PF_NO_POOL,
					   to->pins);
	if (attempt->objection)
		return -EAGAIN;

	if (to->owner)
		evict(to->owner, flush);

	guard(raw_spinlock)(&pool->lock);
	/* No domain's lock covers a locked pool, so another core may have placed it. */
	if (pool->domain != held)
		return -EAGAIN;
	if (held != SHREDS_LOCK_DOMAIN)
		vacate(pool);
	shred_pool_retag(pool, choice.domain, flush);
	set_owner(space, choice.domain, pool);
	pool->has_held = true;
	pool->history.domain = choice.domain;
	return 0;
}

/* The policy hears of it under the locks, so that @changes covers its notes too. */
static int carry_out(struct shred_pool *pool, struct attempt *attempt, struct pf_request *request)
{
	struct shred_space *space = pool->space;
	int domain = attempt->choice.domain, err = 0;

	lock_domains(space, domain, attempt->held);
	if (space->domains[domain].owner == pool)
		/* Perhaps only since the policy was asked. */
		request->held = domain;
	else
		err = move(pool, attempt);
	if (!err) {
		shred_handover_add_pins(&space->domains[domain], 1, attempt->pages);
		if (shred_policy.opened)
			shred_policy.opened(request, domain);
	}
	unlock_domains(space, domain, attempt->held);
	return err;
}

static bool any_pinned(struct shred_space *space)
{
	for (int domain = 0; domain < space->domain_count; domain++)
		if (READ_ONCE(space->domains[domain].pins))
			return true;
	return false;
}

/* As shred_handover_pin(), or -EAGAIN if the answer does not fit the domains as they are. */
static int ask(struct shred_pool *pool, struct attempt *attempt)
{
	struct shred_space *space = pool->space;
	int held = READ_ONCE(pool->domain), pages = READ_ONCE(pool->mapped_pages);
	struct pf_request *request = shred_policy_request(attempt->thread, pool, held, pages);
	/* A pool has one tag. If it is open elsewhere, this core must share it. */
	bool stays = held != SHREDS_LOCK_DOMAIN &&
		     (shred_policy.sticky || READ_ONCE(space->domains[held].pins));
	struct pf_choice choice = stays ? pf_answer(held) : shred_policy.place(request);

	*attempt = (struct attempt){ attempt->thread, held, pages, choice, NULL };
	if (choice.domain == PF_REFUSE)
		return -ENOSPC;
	if (choice.domain == PF_WAIT) {
		attempt->objection = pf_check_wait(any_pinned(space));
		return attempt->objection ? -EAGAIN : -EBUSY;
	}
	attempt->objection = pf_check_form(choice, space->domain_count);
	if (attempt->objection)
		return -EIO;

	return carry_out(pool, attempt, request) ?: choice.domain;
}

unsigned int shred_handover_count_changes(struct shred_space *space)
{
	unsigned int changes = 0;

	for (int domain = 0; domain < space->domain_count; domain++) {
		guard(raw_spinlock)(&space->domains[domain].lock);
		changes += space->domains[domain].changes;
	}
	return changes;
}

/* A refusal or a wrong answer stands only if no other core got in the policy's way. */
static int ask_concurrently(struct shred_pool *pool, struct attempt *attempt)
{
	int result = ask(pool, attempt);

	/* Mostly, another core has taken the same victim. Counting would cost more than that. */
	if (result == -EAGAIN)
		result = ask(pool, attempt);

	for (int asked = 0; result == -EAGAIN || result == -ENOSPC; asked++) {
		unsigned int before;

		if (asked == ATTEMPTS)
			return -EBUSY;
		before = shred_handover_count_changes(pool->space);
		result = ask(pool, attempt);
		if (result < 0 && shred_handover_count_changes(pool->space) == before)
			break;
	}
	return result;
}

static void trace_answer(struct shred_pool *pool, const struct attempt *attempt, int result,
			 enum shreds_event_kind kind)
{
	if (result == -EBUSY)
		shred_trace(SHREDS_EVENT_WAIT, pool, attempt->pages);
	else if (result == -ENOSPC)
		shred_trace(SHREDS_EVENT_REFUSE, pool, attempt->pages);
	else if (result >= 0 && result == attempt->held)
		shred_trace_decision(kind, pool, attempt->pages, result, SHREDS_EVENT_NONE,
				     SHREDS_EVENT_NONE);
	else if (result >= 0)
		shred_trace_decision(kind, pool, attempt->pages, result, attempt->choice.victim,
				     pool->flush);
}

/* Any answer but a domain ends the list, and only a malformed one is blamed. */
static void pin_ahead(struct shred_thread *thread, struct shred_handover *handover)
{
	struct attempt attempt = { thread };

	while (handover->count < PF_MAX_AHEAD) {
		int number = shred_policy.ahead(&thread->request), result;
		struct shred_pool *pool = number < 0 ? NULL : xa_load(&thread->space->pools, number);

		if (!pool || !READ_ONCE(pool->has_held) ||
		    READ_ONCE(pool->domain) != SHREDS_LOCK_DOMAIN)
			break;
		thread->request.is_ahead = true;
		result = ask(pool, &attempt);
		if (result == -EIO)
			shred_policy_blame(pool, attempt.choice, attempt.objection);
		if (result < 0)
			break;
		trace_answer(pool, &attempt, result, SHREDS_EVENT_AHEAD);
		handover->moves[++handover->count].domain = result;
	}
	thread->request.is_ahead = false;
}

/* The pins only keep each of these pools from being the victim of the next. */
static void tag_ahead(struct shred_thread *thread, struct shred_handover *handover)
{
	struct shred_space *space = thread->space;

	pin_ahead(thread, handover);
	for (int i = 1; i <= handover->count; i++) {
		int number = handover->moves[i].domain;
		struct shred_domain *domain = &space->domains[number];

		guard(raw_spinlock)(&domain->lock);
		shred_handover_add_pins(domain, -1, READ_ONCE(domain->owner->mapped_pages));
		handover->moves[i].changes = domain->changes;
		handover->pools[2 * i] = domain->owner;
		handover->pools[2 * i + 1] = READ_ONCE(domain->departed);
	}
	if (handover->count)
		shred_space_wake_waiter(space);
}

static int pin(struct shred_thread *thread, struct attempt *attempt,
	       struct shred_handover *handover)
{
	struct shred_pool *pool = thread->pool;
	int result;

	shred_policy_read_clock(thread);
	result = shred_policy.serial ? ask(pool, attempt) : ask_concurrently(pool, attempt);
	if (unlikely(shred_tracing))
		trace_answer(pool, attempt, result, SHREDS_EVENT_OPEN);

	handover->count = 0;
	handover->moves[0].domain = result;
	if (shred_policy.ahead && result >= 0 && result != attempt->held)
		tag_ahead(thread, handover);
	return result;
}

int shred_handover_pin(struct shred_thread *thread, struct shred_handover *handover)
{
	/* Every miss comes here, and ask() fills in the rest. */
	struct attempt attempt __uninitialized;
	int result;

	attempt.thread = thread;
	if (shred_policy.serial)
		raw_spin_lock(&serial_lock);
	result = pin(thread, &attempt, handover);
	if (shred_policy.serial)
		raw_spin_unlock(&serial_lock);

	if (result != -EAGAIN && result != -EIO)
		return result;
	if (!attempt.objection)
		return -EBUSY;
	return shred_policy_blame(thread->pool, attempt.choice, attempt.objection);
}

/* Its owner and the one that departed have been flushed, and nobody has moved since. */
static void make_ready(struct shred_domain *domain)
{
	shred_pool_link(domain->owner);
	/* Whoever sees either of these may skip the flush. */
	smp_store_release(&domain->departed, NULL);
	/* See above. */
	smp_store_release(&domain->is_ready, true);
}

void shred_handover_finish(struct shred_space *space, struct shred_handover *handover)
{
	/* It is pinned, so no other pool can come or go meanwhile. */
	struct shred_domain *pinned = &space->domains[handover->moves[0].domain];

	/* Pairs with make_ready(), on a core that shares the domain. */
	if (!handover->count && smp_load_acquire(&pinned->is_ready))
		return;
	handover->pools[0] = pinned->owner;
	/* Likewise. */
	handover->pools[1] = smp_load_acquire(&pinned->departed);
	shred_pool_flush(space, handover->pools, 2 * (1 + handover->count));
	make_ready(pinned);

	for (int i = 1; i <= handover->count; i++) {
		struct shred_domain *domain = &space->domains[handover->moves[i].domain];

		guard(raw_spinlock_irqsave)(&domain->lock);
		if (domain->changes == handover->moves[i].changes)
			make_ready(domain);
	}
}

static bool unpin(struct shred_thread *thread, int domain, int pages)
{
	struct shred_pool *pool = thread->pool;
	struct shred_space *space = thread->space;
	enum pf_leave leave = shred_policy.leave;

	shred_policy_read_clock(thread);
	guard(raw_spinlock)(&space->domains[domain].lock);
	if (shred_handover_add_pins(&space->domains[domain], -1, pages))
		return false;
	if (shred_policy.closed)
		leave = shred_policy.closed(shred_policy_request(thread, pool, domain, pages));
	if (leave == PF_LEAVE_TAGGED)
		return false;
	evict(pool, shred_policy_flush(PF_FLUSH_AUTO));
	return true;
}

bool shred_handover_unpin(struct shred_thread *thread, int domain)
{
	struct shred_pool *pool = thread->pool;
	int pages = READ_ONCE(pool->mapped_pages);
	bool locked;

	if (!shred_policy.serial)
		return unpin(thread, domain, pages);

	guard(raw_spinlock)(&serial_lock);
	locked = unpin(thread, domain, pages);
	shred_trace_decision(SHREDS_EVENT_CLOSE, pool, pages, domain,
			     locked ? pool->number : SHREDS_EVENT_NONE,
			     locked ? pool->flush : SHREDS_EVENT_NONE);
	return locked;
}
