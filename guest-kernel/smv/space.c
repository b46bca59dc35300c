// SPDX-License-Identifier: GPL-2.0-only
/* A process's views and domains, from SMV_INIT through fork to exit. */

#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "smv.h"

#define COMPLAINTS_PER_SECOND	10

/* From here on, __smv_exit_mm() undoes whatever there is. */
static int attach(struct mm_struct *mm)
{
	struct smv_space *space = kzalloc(sizeof(*space), GFP_KERNEL_ACCOUNT);
	int err;

	if (!space)
		return -ENOMEM;

	space->mm = mm;
	mutex_init(&space->lock);
	mutex_init(&space->list_lock);
	xa_init_flags(&space->views, XA_FLAGS_ALLOC);
	xa_init_flags(&space->domains, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&space->all);
	INIT_LIST_HEAD(&space->killed);
	INIT_LIST_HEAD(&space->shadowing);
	spin_lock_init(&space->shadow_lock);
	ratelimit_state_init(&space->complaints, HZ, COMPLAINTS_PER_SECOND);
	ratelimit_set_flags(&space->complaints, RATELIMIT_MSG_ON_RELEASE);

	/* Watching takes every rmap lock, so no reclaim still flushes as if there were no views. */
	WRITE_ONCE(mm->smv, space);
	err = smv_tables_watch(space);
	if (err) {
		WRITE_ONCE(mm->smv, NULL);
		kfree(space);
	}
	return err == -EINTR ? -ERESTARTNOINTR : err;
}

void __smv_exit_mm(struct mm_struct *mm)
{
	struct smv_space *space = mm->smv;
	struct smv_view *view, *next;
	struct smv_domain *domain;
	unsigned long id;

	mmu_interval_notifier_remove(&space->notifier);
	if (space->layer)
		space->layer->exit(space);
	list_for_each_entry_safe(view, next, &space->all, in_all)
		smv_view_free(view);
	xa_for_each(&space->domains, id, domain)
		kfree(domain);
	xa_destroy(&space->views);
	xa_destroy(&space->domains);
	WRITE_ONCE(mm->smv, NULL);
	kfree(space);
}

/* Puts the only thread in a first view, which gets this @id. */
int smv_space_init(unsigned int common, u32 id)
{
	struct mm_struct *mm = current->mm;
	int err;

	if (mm->smv)
		return -EEXIST;
	/* Another thread would stay outside all views, and a view's links would miss a retag. */
	if (!current_is_single_threaded() || mm->isolation || mm->smv_twins)
		return -EBUSY;

	err = attach(mm);
	if (err)
		return err;

	/* The domain gets the id 0. */
	err = smv_domain_create(mm->smv, common) ?: smv_view_create(mm->smv, id);
	if (err >= 0)
		err = smv_tables_prepare(xa_load(&mm->smv->views, id));
	if (err)
		__smv_exit_mm(mm);
	else
		smv_enter(xa_load(&mm->smv->views, id));
	return err;
}

int smv_space_open(struct smv_space *space, unsigned long start, unsigned long bytes)
{
	unsigned int count = space->open_count;

	if (!PAGE_ALIGNED(start | bytes) || start > TASK_SIZE || bytes > TASK_SIZE - start)
		return -EINVAL;
	if (count == SMV_MAX_OPEN_RANGES)
		return -ENOSPC;

	space->open[count].start = start;
	space->open[count].bytes = bytes;
	/* Pairs with is_open(). */
	smp_store_release(&space->open_count, count + 1);
	return 0;
}

/*
 * The master's child gets everything. Any other's gets that one view, the
 * domains that it can read, and no master. A layer adds what it wants.
 */
int __smv_dup_mm(struct mm_struct *mm, struct mm_struct *old)
{
	struct smv_view *forker = smv_view_of(current->smv_root), *view, *copy;
	bool everything = forker->id == SMV_MASTER;
	struct smv_space *from = old->smv, *space;
	struct smv_domain *domain;
	unsigned long id;
	int err;

	err = attach(mm);
	if (err)
		return err;
	space = mm->smv;

	guard(mutex)(&from->lock);
	memcpy(space->open, from->open, sizeof(space->open));
	space->open_count = from->open_count;

	xa_for_each(&from->domains, id, domain)
		if ((everything || id == SMV_ORDINARY || (!from->layer && smv_access(forker, id))) &&
		    smv_domain_copy(space, domain) < 0)
			return -ENOMEM;

	list_for_each_entry(view, &from->all, in_all) {
		if (view != forker && (!everything || view->is_killed))
			continue;
		copy = smv_view_copy(space, view);
		if (IS_ERR(copy))
			return PTR_ERR(copy);
		if (view == forker)
			space->heir = copy;
	}
	err = from->layer ? from->layer->dup(space, from) : 0;
	return err ?: smv_tables_prepare(space->heir);
}
