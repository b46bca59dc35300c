/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread's way into and out of shreds, by request, switch, signal or death. */
#ifndef SHREDS_THREAD_H
#define SHREDS_THREAD_H

#include <linux/isolation.h>
#include <linux/preempt.h>
#include <linux/ptrace.h>
#include <linux/signal_types.h>
#include <pinfold/shreds.h>

#include "arch.h"
#include "heap.h"

/**
 * struct shred_thread - made at a thread's first entry; only that thread uses it
 * @hook: What current->isolation points at.
 * @switches: Tells of context switches.
 * @space: Its process.
 * @pool: The pool of the shred that it is in, or NULL.
 * @open: The domain that its core has open for @pool, or NULL. Changes
 *	only with interrupts off.
 * @waiting: It is queueing for a domain.
 * @request: What the policy is told. The driver only ever reads the hint back, for a trace.
 * @now: The time of its last decision, if that was read.
 * @core: The one that it last lost inside a shred.
 * @stack: The secure stack that it has borrowed, or NULL.
 * @ordinary_sp: Where it left its own stack, while it has @stack.
 * @deferred: Signals that are blocked only until the shred ends.
 * @watched: Where its library keeps the key of @pool, or NULL. See SHREDS_WATCH.
 */
struct shred_thread {
	struct isolation_task hook;
	struct preempt_notifier switches;
	struct shred_space *space;
	struct shred_pool *pool;
	struct shred_domain *open;
	bool waiting;
	struct pf_request request;
	u32 now;
	int core;
	struct shred_stack *stack;
	unsigned long ordinary_sp;
	sigset_t deferred;
	u32 __user *watched;
};

/* Fixed when the module loads. */
extern struct isolation_ops shred_thread_ops;

/* NULL if current has never entered a shred. */
static inline struct shred_thread *shred_thread_current(void)
{
	struct isolation_task *hook = current->isolation;

	/* It may be a compartment's. */
	if (!hook || hook->ops != &shred_thread_ops)
		return NULL;
	return container_of(hook, struct shred_thread, hook);
}

/* NULL outside a shred. */
static inline struct shred_pool *shred_thread_pool(void)
{
	struct shred_thread *thread = shred_thread_current();

	return thread ? thread->pool : NULL;
}

static inline bool shred_thread_is_on_secure_stack(struct shred_thread *thread,
						   struct pt_regs *regs)
{
	return unlikely(thread->stack) &&
	       thread->stack->top - user_stack_pointer(regs) <= SHREDS_STACK_BYTES;
}

static inline unsigned int shred_hint_of(unsigned long request, struct pt_regs *regs)
{
	return request & SHREDS_HINTED ? SHREDS_FOURTH_ARGUMENT(regs) & INT_MAX : 0;
}

/* The requests of <pinfold/shreds.h> and <pinfold/bound.h>, for current. */
int shred_thread_enter(u64 number, unsigned int hint);
int shred_thread_call(u64 number, unsigned int hint, struct file *device, __u64 __user *stack_top);
long shred_thread_call_bound(u64 number, unsigned int hint, struct file *device);
int shred_thread_exit(void);
int shred_thread_watch(u32 __user *key);

#endif /* SHREDS_THREAD_H */
