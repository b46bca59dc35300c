// SPDX-License-Identifier: GPL-2.0-only

#include <linux/isolation_signal.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/smv_twins.h>
#include <linux/uaccess.h>
#include <pinfold/shreds.h>

#include "decision.h"
#include "domain.h"
#include "heap.h"
#include "pool.h"
#include "site.h"
#include "space.h"
#include "thread.h"
#include "trace.h"

static_assert(SHREDS_PRCTL_EXIT == PR_ISOLATION_LEAVE);

static void leave(struct shred_thread *thread)
{
	struct shred_pool *pool = thread->pool;

	/* A switch between these two would open the pool again. */
	scoped_guard(preempt) {
		shred_domain_close(thread);
		thread->pool = NULL;
		shred_trace(SHREDS_EVENT_EXIT, pool, SHREDS_EVENT_NONE);
	}

	if (thread->stack) {
		shred_heap_put_stack(pool, thread->stack);
		thread->stack = NULL;
	}
	isolation_resume_signals(&thread->deferred);
}

static void switched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct shred_thread *thread = container_of(notifier, struct shred_thread, switches);

	if (!thread->pool)
		return;
	shred_domain_close(thread);
	thread->core = smp_processor_id();
	shred_trace(SHREDS_EVENT_SUSPEND, thread->pool, SHREDS_EVENT_NONE);
}

/* If no domain is to be had at once, the shred's next access faults and waits. */
static void switched_in(struct preempt_notifier *notifier, int cpu)
{
	struct shred_thread *thread = container_of(notifier, struct shred_thread, switches);

	if (!thread->pool)
		return;
	shred_trace(cpu == thread->core ? SHREDS_EVENT_RESUME : SHREDS_EVENT_MIGRATE, thread->pool,
		    READ_ONCE(thread->pool->mapped_pages));
	if (!thread->waiting && shred_policy.open == PF_OPEN_AT_ENTRY)
		shred_domain_try_open(thread);
}

static struct preempt_ops switch_ops = {
	.sched_in = switched_in,
	.sched_out = switched_out,
};

static bool in_shred(struct isolation_task *hook)
{
	return container_of(hook, struct shred_thread, hook)->pool;
}

static bool reaches(struct isolation_task *hook, unsigned long addr)
{
	struct shred_pool *pool = container_of(hook, struct shred_thread, hook)->pool;

	return pool && shred_pool_extent(pool, untagged_addr(addr));
}

static bool rights_fault(struct isolation_task *hook, unsigned long addr, struct pt_regs *regs)
{
	struct shred_thread *thread = container_of(hook, struct shred_thread, hook);
	struct shred_extent *extent;
	int err;

	extent = in_task() && thread->pool ? shred_pool_extent(thread->pool, addr) : NULL;
	if (!extent)
		return false;

	/* The thread that is mapping this page may be unable to finish while this one runs. */
	if (thread->open)
		shred_pool_tag_new_page(extent, addr);

	/* If this fails, the caller faults the page in and tries again: see extent_admit(). */
	if (faulthandler_disabled() || irqs_disabled())
		return !shred_domain_try_open(thread);

	err = shred_domain_open(thread);
	return !err || (err == -EINTR && user_mode(regs));
}

/*
 * A handler must not run inside a shred, so block every signal that has one until
 * the shred ends. Doing it here keeps the cost off shreds that get no signal.
 */
static void defer_signals(struct isolation_task *hook)
{
	struct shred_thread *thread = container_of(hook, struct shred_thread, hook);

	if (thread->pool)
		isolation_defer_signals(&thread->deferred);
}

/* A signal that was not deferred ends the shred, and no frame or core dump shows it. */
static void abort_shred(struct isolation_task *hook, struct pt_regs *regs)
{
	struct shred_thread *thread = container_of(hook, struct shred_thread, hook);
	struct shred_pool *pool = thread->pool;
	u32 key;

	if (!pool)
		return;
	isolation_scrub(regs, thread->stack ? thread->ordinary_sp : user_stack_pointer(regs));
	leave(thread);

	/* The pool is closed by now, so the address cannot be aimed at it. */
	if (thread->watched && !get_user(key, thread->watched) && key == SHREDS_KEY(pool->number))
		put_user(0, thread->watched);
}

static int exit_shred(struct isolation_task *hook)
{
	return shred_thread_exit();
}

static void free_thread(struct isolation_task *hook)
{
	struct shred_thread *thread = container_of(hook, struct shred_thread, hook);

	if (thread->pool)
		leave(thread);
	if (task_has_root(current)) {
		guard(irqsave)();
		smv_twin_load(NULL);
	}

	scoped_guard(preempt) {
		preempt_notifier_unregister(&thread->switches);
		WRITE_ONCE(current->isolation, NULL);
	}
	kfree(thread);
}

struct isolation_ops shred_thread_ops __ro_after_init = {
	.rights_fault = rights_fault,
	.signal_pending = defer_signals,
	.signal_deliver = abort_shred,
	.active = in_shred,
	.reaches = reaches,
	.leave = exit_shred,
	.release = free_thread,
};

static struct shred_thread *create_thread(void)
{
	struct shred_space *space = shred_space_get();
	struct shred_thread *thread;

	if (IS_ERR(space))
		return ERR_CAST(space);
	thread = kzalloc(sizeof(*thread), GFP_KERNEL);
	if (!thread)
		return ERR_PTR(-ENOMEM);

	thread->hook.ops = &shred_thread_ops;
	thread->space = space;
	shred_policy_prepare_thread(thread);
	preempt_notifier_init(&thread->switches, &switch_ops);

	guard(preempt)();
	preempt_notifier_register(&thread->switches);
	WRITE_ONCE(current->isolation, &thread->hook);
	return thread;
}

static int enter(u64 number, unsigned int hint, bool bound)
{
	struct shred_thread *thread = shred_thread_current() ?: create_thread();
	struct shred_pool *pool;
	int err = 0;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	if (number > INT_MAX)
		return -EINVAL;
	if (thread->pool)
		return -EBUSY;

	if (!bound && thread->space->bound_program)
		return -EACCES;

	if (bound)
		pool = shred_site_pool(thread->space, instruction_pointer(current_pt_regs()),
				       number);
	else
		pool = shred_space_pool(thread->space, number);
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	thread->request.hint = hint;
	/* No switch of a shred is traced before its entry. */
	scoped_guard(preempt) {
		thread->pool = pool;
		shred_trace(SHREDS_EVENT_ENTER, pool, READ_ONCE(pool->mapped_pages));
	}
	if (shred_policy.open == PF_OPEN_AT_ENTRY)
		err = shred_domain_open(thread);
	if (err)
		leave(thread);
	return err;
}

int shred_thread_enter(u64 number, unsigned int hint)
{
	return enter(number, hint, false);
}

/* Returns the stack's top, or a negative errno. */
static unsigned long enter_with_stack(u64 number, unsigned int hint, bool bound,
				      struct file *device)
{
	struct shred_thread *thread;
	struct shred_stack *stack;
	int err = enter(number, hint, bound);

	if (err)
		return err;

	thread = shred_thread_current();
	stack = shred_heap_get_stack(thread->pool, device);
	if (IS_ERR(stack)) {
		leave(thread);
		return PTR_ERR(stack);
	}
	thread->stack = stack;
	thread->ordinary_sp = current_user_stack_pointer();
	return stack->top;
}

int shred_thread_call(u64 number, unsigned int hint, struct file *device, __u64 __user *stack_top)
{
	unsigned long top = enter_with_stack(number, hint, false, device);

	if (IS_ERR_VALUE(top))
		return top;
	if (put_user(top, stack_top)) {
		leave(shred_thread_current());
		return -EFAULT;
	}
	return 0;
}

long shred_thread_call_bound(u64 number, unsigned int hint, struct file *device)
{
	if (!shred_arch_in_plain_mode(current_pt_regs()))
		return -EACCES;
	return enter_with_stack(number, hint, true, device);
}

int shred_thread_exit(void)
{
	struct shred_thread *thread = shred_thread_current();

	if (!thread || !thread->pool)
		return -EPERM;
	if (shred_thread_is_on_secure_stack(thread, current_pt_regs()))
		return -EBUSY;

	leave(thread);
	return 0;
}

int shred_thread_watch(u32 __user *key)
{
	if (!shred_thread_pool())
		return -EPERM;
	shred_thread_current()->watched = key;
	return 0;
}
