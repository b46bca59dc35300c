/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A space is the driver's state for one process: its pools and its domains.
 *
 * Lock order:
 *	mmap_lock
 *	  pool->heap_lock, space->turnstile
 *	    the run queue's lock
 *	      space->locks[], by rising index
 *	        pool->lock, of one pool at a time
 */
#ifndef SHREDS_SPACE_H
#define SHREDS_SPACE_H

#include <linux/irq_work.h>
#include <linux/isolation.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/xarray.h>

#include "arch.h"

struct shred_thread;

struct shred_domain_lock {
	raw_spinlock_t lock;
} ____cacheline_aligned;

/**
 * struct shred_space - lives as long as its mm has users
 * @hook: What mm->isolation points at.
 * @mm: Not counted: it outlives this.
 * @pools: By number. A pool is never removed.
 * @turnstile: Threads that must wait for a domain queue on this.
 * @waiter: The holder of @turnstile, which alone writes this and @starving.
 * @starving: @waiter has waited too long, and nobody else may open a domain.
 * @closed: Where @waiter sleeps.
 * @wake: Wakes @closed from under the run queue's lock.
 * @domains: Each is written under the lock of the same index.
 * @locks: For @domains.
 * @notes: The policy's memory.
 *
 * Domains belong to a process, not to the machine: TLB entries carry an ASID, and
 * a context switch closes whatever is open.
 */
struct shred_space {
	struct isolation_mm hook;
	struct mm_struct *mm;
	struct xarray pools;

	struct mutex turnstile;
	struct shred_thread *waiter;
	bool starving;
	wait_queue_head_t closed;
	struct irq_work wake;

	struct pf_domain domains[SHREDS_MAX_DOMAINS];
	struct shred_domain_lock locks[SHREDS_MAX_DOMAINS];
	unsigned long long notes[SHREDS_MAX_DOMAINS + 1];
};

/* Both create what does not exist yet, and return NULL if out of memory. */
struct shred_space *shred_space_of_current(void);
struct shred_pool *shred_space_pool(struct shred_space *space, int number);

#endif /* SHREDS_SPACE_H */
