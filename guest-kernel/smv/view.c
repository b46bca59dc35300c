// SPDX-License-Identifier: GPL-2.0-only
/* Views, and changes to their rights. All under smv_space.lock. */

#include <linux/slab.h>

#include "smv.h"

static struct smv_view *add(struct smv_space *space, struct xa_limit ids)
{
	struct smv_view *view = kzalloc(sizeof(*view), GFP_KERNEL_ACCOUNT);
	int err;

	if (!view)
		return ERR_PTR(-ENOMEM);

	err = xa_alloc(&space->views, &view->id, view, ids, GFP_KERNEL_ACCOUNT);
	if (err) {
		kfree(view);
		return ERR_PTR(err == -EBUSY ? -ENOSPC : err);
	}
	smv_tables_init(view, space->mm);
	view->space = space;
	xa_init(&view->rights);
	view->ordinary = smv_access_of(smv_rights(view, SMV_ORDINARY));
	INIT_LIST_HEAD(&view->in_killed);
	INIT_LIST_HEAD(&view->in_shadowing);
	scoped_guard(mutex, &space->list_lock)
		list_add(&view->in_all, &space->all);
	return view;
}

int smv_view_create(struct smv_space *space, u32 lowest)
{
	struct smv_view *view = add(space, XA_LIMIT(lowest, SMV_MAX_VIEWS - 1));

	return IS_ERR(view) ? PTR_ERR(view) : view->id;
}

static void retire(struct smv_view *view)
{
	WRITE_ONCE(view->is_killed, true);
	xa_erase(&view->space->views, view->id);
	list_add(&view->in_killed, &view->space->killed);
}

/* Into a child's @space, which has its domains already, and frees the copy if this fails. */
struct smv_view *smv_view_copy(struct smv_space *space, struct smv_view *from)
{
	struct smv_view *view = add(space, XA_LIMIT(from->id, from->id));
	unsigned long domain;
	void *rights;

	if (IS_ERR(view))
		return view;
	if (from->is_killed)
		retire(view);

	view->ordinary = from->ordinary;
	xa_for_each(&from->rights, domain, rights)
		if (xa_load(&space->domains, domain) &&
		    xa_insert(&view->rights, domain, rights, GFP_KERNEL_ACCOUNT))
			return ERR_PTR(-ENOMEM);
	return view;
}

/* Without access it has no entries, except for the constants and open ranges of domain 0. */
bool smv_view_must_forget(struct smv_view *view, unsigned int domain, unsigned int rights)
{
	unsigned int before = smv_access(view, domain);

	return smv_access_of(rights) != before && (before || domain == SMV_ORDINARY);
}

/* When this returns, no core has a translation that only the old rights allowed. */
int smv_view_set(struct smv_view *view, struct smv_domain *domain, unsigned int rights)
{
	bool forget = smv_view_must_forget(view, domain->id, rights);
	int err;

	guard(mutex)(&view->lock);
	err = xa_err(xa_store(&view->rights, domain->id, xa_mk_value(rights), GFP_KERNEL_ACCOUNT));
	if (err || !forget)
		return err;

	if (domain->id == SMV_ORDINARY)
		WRITE_ONCE(view->ordinary, smv_access_of(rights));
	smv_tables_forget(view, domain);
	return 0;
}

void smv_view_kill(struct smv_view *view)
{
	struct smv_domain *domain;
	unsigned long id;

	guard(mutex)(&view->lock);
	retire(view);
	if (!atomic_read(&view->users))
		return;
	xa_for_each(&view->space->domains, id, domain)
		if (id != SMV_ORDINARY && !(smv_rights(view, id) & SMV_KEEP))
			smv_tables_forget(view, domain);
}

void smv_view_free(struct smv_view *view)
{
	smv_unload(view);
	scoped_guard(mutex, &view->space->list_lock)
		list_del(&view->in_all);
	scoped_guard(spinlock, &view->space->shadow_lock)
		list_del(&view->in_shadowing);
	smv_tables_free(view);
	xa_destroy(&view->rights);
	list_del(&view->in_killed);
	kfree(view);
}

/* The next request does this, so that a thread's exit waits for no lock. */
void smv_views_reap(struct smv_space *space)
{
	struct smv_view *view, *next;

	list_for_each_entry_safe(view, next, &space->killed, in_killed)
		if (!atomic_read_acquire(&view->users))
			smv_view_free(view);
}
