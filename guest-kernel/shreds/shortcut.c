// SPDX-License-Identifier: GPL-2.0-only

#include <linux/fdtable.h>
#include <linux/signal.h>
#include <pinfold/bound.h>
#include <asm/unistd.h>

#include "decision.h"
#include "domain.h"
#include "handover.h"
#include "shortcut.h"
#include "site.h"

/* Nothing can preempt this, so it spares the calls that count that, unless locks are checked. */
static __always_inline void lock(struct shred_domain *domain)
{
	if (IS_ENABLED(CONFIG_DEBUG_SPINLOCK))
		raw_spin_lock(&domain->lock);
	else
		arch_spin_lock(&domain->lock.raw_lock);
}

static __always_inline void unlock(struct shred_domain *domain)
{
	if (IS_ENABLED(CONFIG_DEBUG_SPINLOCK))
		raw_spin_unlock(&domain->lock);
	else
		arch_spin_unlock(&domain->lock.raw_lock);
}

static noinline bool policy_leaves_it(const struct pf_request *request, int held)
{
	return shred_policy.place(request).domain == held;
}

/* Fails unless the pool has a domain that is ready, and the policy leaves it there. */
static __always_inline bool open_held(struct shred_thread *thread, struct shred_pool *pool)
{
	struct shred_space *space = thread->space;
	int held = READ_ONCE(pool->domain), pages = READ_ONCE(pool->mapped_pages);
	struct shred_domain *domain;
	struct pf_request *request;
	bool is_hit;

	if (unlikely(held == SHREDS_LOCK_DOMAIN || READ_ONCE(space->starving)))
		return false;
	if (unlikely(shred_policy.timed))
		shred_policy_read_clock(thread);
	request = shred_policy_request(thread, pool, held, pages);
	domain = &space->domains[held];

	lock(domain);
	/* A flush is over everywhere before is_ready is set, and the open depends on this test. */
	is_hit = likely(domain->owner == pool && READ_ONCE(domain->is_ready)) &&
		 (likely(shred_policy.sticky) || domain->pins || policy_leaves_it(request, held));
	if (likely(is_hit)) {
		shred_handover_add_pins(domain, 1, pages);
		if (shred_policy.opened)
			shred_policy.opened(request, held);
	}
	unlock(domain);

	if (likely(is_hit))
		shred_domain_grant(thread, domain);
	return is_hit;
}

/* @pool may be NULL. */
static __always_inline bool enter(struct shred_thread *thread, struct shred_pool *pool,
				  struct pt_regs *regs)
{
	if (unlikely(!pool || thread->pool))
		return false;
	thread->request.hint = shred_hint_of(SHREDS_SECOND_ARGUMENT(regs), regs);
	if (likely(shred_policy.open == PF_OPEN_AT_ENTRY) && !open_held(thread, pool))
		return false;
	thread->pool = pool;
	return true;
}

/* A file that is closed meanwhile stays a file for as long as interrupts are off. */
static bool is_device(unsigned int descriptor)
{
	struct file *file = files_lookup_fd_raw(current->files, descriptor);

	return file && READ_ONCE(file->f_op) == &shreds_fops;
}

static noinline bool enter_plain(struct shred_thread *thread, struct pt_regs *regs)
{
	struct shred_space *space = thread->space;

	if (unlikely(space->bound_program || !is_device(SHREDS_FIRST_ARGUMENT(regs))) ||
	    !enter(thread, shred_space_recent_pool(space, SHREDS_THIRD_ARGUMENT(regs)), regs))
		return false;
	SHREDS_RESULT(regs) = 0;
	return true;
}

static noinline bool enter_bound(struct shred_thread *thread, struct pt_regs *regs)
{
	struct shred_pool *pool = shred_site_known_pool(thread->space, instruction_pointer(regs),
							SHREDS_THIRD_ARGUMENT(regs));
	struct shred_stack *stack;

	stack = pool && shred_arch_in_plain_mode(regs) ? shred_heap_get_idle_stack(pool) : NULL;
	if (!stack)
		return false;
	if (!enter(thread, pool, regs)) {
		shred_heap_put_stack(pool, stack);
		return false;
	}
	thread->stack = stack;
	thread->ordinary_sp = user_stack_pointer(regs);
	SHREDS_RESULT(regs) = stack->top;
	return true;
}

static __always_inline void close_tagged(struct shred_thread *thread, struct shred_pool *pool)
{
	struct shred_space *space = thread->space;
	struct shred_domain *domain = thread->open;

	shred_arch_close(space->mm);
	thread->open = NULL;
	lock(domain);
	shred_handover_add_pins(domain, -1, READ_ONCE(pool->mapped_pages));
	unlock(domain);
	shred_space_wake_waiter(space);
}

static noinline bool leave(struct shred_thread *thread, struct pt_regs *regs)
{
	struct shred_pool *pool = thread->pool;

	if (unlikely(!pool || !sigisemptyset(&thread->deferred) ||
		     shred_thread_is_on_secure_stack(thread, regs)))
		return false;
	if (likely(thread->open)) {
		if (unlikely(shred_policy.closed || shred_policy.leave != PF_LEAVE_TAGGED))
			return false;
		close_tagged(thread, pool);
	}

	thread->pool = NULL;
	SHREDS_RESULT(regs) = 0;
	if (unlikely(thread->stack))
		shred_heap_put_stack(pool, no_free_ptr(thread->stack));
	return true;
}

bool shred_shortcut(struct isolation_task *hook, struct pt_regs *regs, int nr)
{
	struct shred_thread *thread = container_of(hook, struct shred_thread, hook);
	unsigned long request = SHREDS_SECOND_ARGUMENT(regs) & ~SHREDS_HINTED;

	if (nr == __NR_ioctl)
		return request == SHREDS_ENTER && enter_plain(thread, regs);
	if (SHREDS_FIRST_ARGUMENT(regs) == SHREDS_PRCTL_EXIT)
		return leave(thread, regs);
	return SHREDS_FIRST_ARGUMENT(regs) == SHREDS_PRCTL_BOUND && request == SHREDS_BOUND_ENTER &&
	       enter_bound(thread, regs);
}
