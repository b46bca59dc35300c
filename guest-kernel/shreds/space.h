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
#include "pool.h"

struct shred_object;
struct shred_thread;

/* Fixed when the module loads: how many each process gets. */
extern int shred_address_spaces;

/**
 * struct shred_domain - one of the domains that a process's pools may use
 * @lock: For the next five, and for what the policy is shown of it.
 * @pins: Cores that have it open, or are about to.
 * @changes: Counts those of @owner and @pins.
 * @is_ready: Page tables and TLBs have caught up with @owner, so a core may just open it.
 * @owner: The pool that is tagged with it, or NULL.
 * @departed: The last owner, if TLBs may still tag it with this domain, or
 *	SHREDS_ANY_POOL if that may hold for several. A core that has the domain
 *	pinned may clear it, and set @is_ready, without @lock.
 * @shown: What the policy sees of it.
 * @tag: The hardware's number for it.
 * @twin: The address space that it is in, or NULL if the process has just its own.
 */
struct shred_domain {
	raw_spinlock_t lock;
	unsigned int pins;
	unsigned int changes;
	bool is_ready;
	struct shred_pool *owner;
	struct shred_pool *departed;
	struct pf_domain *shown;
	int tag;
	struct smv_root *twin;
} ____cacheline_aligned;

/**
 * struct shred_space - lives as long as its mm has users
 * @hook: What mm->isolation points at.
 * @mm: Not counted: it outlives this.
 * @program: The path of its executable, which with a pool's number owns files.
 * @number: Its name in a trace.
 * @tag_count: How many of the hardware's domains it got, besides the lock domain.
 * @tags: The hardware's numbers for the lock domain and for those.
 * @domain_count: @tag_count for each of its address spaces.
 * @pools: By number. A pool is never removed.
 * @recent: The program's pools that were last asked for, by the low bits of their numbers.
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
 * @domains: Who has which. They are allocated behind @shown.
 * @process: The policy's memory.
 * @slack: Takes what a policy writes to @shown[PF_NO_DOMAIN], or at another such answer.
 * @shown: The policy's copy of that, with a spare at [@domain_count]. The driver
 *	never reads it, nor @process.
 *
 * Domains belong to a process, not to the machine: TLB entries carry an ASID, and
 * a context switch closes whatever is open.
 */
struct shred_space {
	struct isolation_mm hook;
	struct mm_struct *mm;
	const char *program;
	int number;
	int tag_count;
	u8 tags[SHREDS_MAX_DOMAINS + 1];
	int domain_count;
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

	struct shred_domain *domains;
	struct pf_process process;
	struct pf_domain slack[-PF_REFUSE];
	struct pf_domain shown[];
};

/* @domain may be SHREDS_LOCK_DOMAIN. */
static inline int shred_space_tag(const struct shred_space *space, int domain)
{
	return domain == SHREDS_LOCK_DOMAIN ? space->tags[0] : space->domains[domain].tag;
}

/* See <linux/smv_twins.h>. */
static inline bool shred_space_has_twins(const struct shred_space *space)
{
	return IS_ENABLED(CONFIG_SMV) && space->domain_count > space->tag_count;
}

/* One of the program's pools, or NULL unless shred_space_pool() has lately given it. */
static inline struct shred_pool *shred_space_recent_pool(struct shred_space *space,
							 unsigned long number)
{
	struct shred_pool *pool = READ_ONCE(space->recent[number % ARRAY_SIZE(space->recent)]);

	return pool && pool->number == number ? pool : NULL;
}

/* After a pin has gone. The domain's lock orders this with wait_for_domain(). */
static inline void shred_space_wake_waiter(struct shred_space *space)
{
	if (unlikely(READ_ONCE(space->waiter)))
		irq_work_queue(&space->wake);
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
