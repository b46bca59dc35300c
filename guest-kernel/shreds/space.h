/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A space is the driver's state for one process: its pools and its domains.
 *
 * Lock order:
 *	space->binding, space->growth
 *	  mmap_lock
 *	    pool->heap_lock, space->turnstile
 *	      the run queue's lock
 *	        the lock of a serial policy
 *	          space->domains[].lock, by rising index
 *	            pool->lock, of one pool at a time
 */
#ifndef SHREDS_SPACE_H
#define SHREDS_SPACE_H

#include <linux/irq_work.h>
#include <linux/isolation.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/xarray.h>

#include "arch.h"

struct shred_extent;
struct shred_object;
struct shred_thread;

/**
 * struct shred_domain - one of the domains that a process's pools may use
 * @lock: For the rest, and for what the policy is shown of it.
 * @owner: The pool that is tagged with it, or NULL.
 * @pins: Cores that have it open, or are about to.
 * @changes: Counts those of @owner and @pins.
 * @departed: The last owner, if TLBs may still tag it with this domain. A core
 *	that has the domain pinned may clear it without @lock.
 */
struct shred_domain {
	raw_spinlock_t lock;
	struct shred_pool *owner;
	unsigned int pins;
	unsigned int changes;
	struct shred_pool *departed;
} ____cacheline_aligned;

/**
 * struct shred_space - lives as long as its mm has users
 * @hook: What mm->isolation points at.
 * @mm: Not counted: it outlives this.
 * @program: The path of its executable, which with a pool's number owns files.
 * @number: Its name in a trace.
 * @domain_count: How many domains it got, besides the lock domain.
 * @tags: The hardware's numbers for them: see shred_space_tag().
 * @pools: By number. A pool is never removed.
 * @recent: Under "none", the pools that were last asked for, by the low bits of their numbers.
 * @growth: Held while a pool maps an extent. For @grower and @growing.
 * @grower: The task that is doing so. No other may map the device for a pool.
 * @growing: That extent.
 * @bound_program: The executable, if it binds its sites. Then no other site may enter.
 * @binding: For @objects, and for adding to @sites.
 * @objects: Those that have asked for a pool, and @bound_program.
 * @sites: Each struct shred_site, by its address.
 * @turnstile: Threads that must wait for a domain queue on this.
 * @waiter: The holder of @turnstile, which alone writes this and @starving.
 * @starving: @waiter has waited too long, and nobody else may open a domain.
 * @closed: Where @waiter sleeps.
 * @wake: Wakes @closed from under the run queue's lock.
 * @domains: Who has which.
 * @slack: Takes what a policy writes to @shown[PF_NO_DOMAIN], or at another such answer.
 * @shown: The policy's copy of that, with a spare at [@domain_count]. The driver
 *	never reads it, nor @process.
 * @process: The policy's memory.
 *
 * Domains belong to a process, not to the machine: TLB entries carry an ASID, and
 * a context switch closes whatever is open.
 */
struct shred_space {
	struct isolation_mm hook;
	struct mm_struct *mm;
	const char *program;
	int number;
	int domain_count;
	u8 tags[SHREDS_MAX_DOMAINS + 1];
	struct xarray pools;
	struct shred_pool *recent[64];

	struct mutex growth;
	struct task_struct *grower;
	struct shred_extent *growing;

	struct shred_object *bound_program;
	struct mutex binding;
	struct list_head objects;
	struct xarray sites;

	struct mutex turnstile;
	struct shred_thread *waiter;
	bool starving;
	wait_queue_head_t closed;
	struct irq_work wake;

	struct shred_domain domains[SHREDS_MAX_DOMAINS];
	struct pf_domain slack[-PF_REFUSE];
	struct pf_domain shown[SHREDS_MAX_DOMAINS + 1];
	struct pf_process process;
};

/* @domain may be SHREDS_LOCK_DOMAIN. */
static inline int shred_space_tag(const struct shred_space *space, int domain)
{
	return space->tags[domain - SHREDS_LOCK_DOMAIN];
}

/* NULL before the process's first shred. */
static inline struct shred_space *shred_space_current(void)
{
	/* Pairs with the release in shred_space_get(). */
	struct isolation_mm *hook = smp_load_acquire(&current->mm->isolation);

	return hook ? container_of(hook, struct shred_space, hook) : NULL;
}

/* Current's, made if need be; or an ERR_PTR. */
struct shred_space *shred_space_get(void);
/* One of the program's pools, made if need be; or an ERR_PTR. */
struct shred_pool *shred_space_pool(struct shred_space *space, int number);
/* Likewise for a library's, whose @name means nothing to others. Under space->binding. */
struct shred_pool *shred_space_library_pool(struct shred_space *space,
					    struct shred_object *library, int name);

#endif /* SHREDS_SPACE_H */
