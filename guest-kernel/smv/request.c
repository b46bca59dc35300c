// SPDX-License-Identifier: GPL-2.0-only
/* prctl(PR_SMV): checks a request of <pinfold/smv.h>, and hands it on. */

#include <linux/nospec.h>

#include "smv.h"

/* What its arguments name, once they have been looked up. */
struct request {
	struct smv_space *space;
	struct smv_view *caller;
	struct smv_view *view;
	struct smv_domain *domain;
	unsigned long a, b, c;
};

static long which_view(struct request *r)
{
	return r->caller->is_killed ? -ESRCH : (long)r->caller->id;
}

static long which_domain(struct request *r)
{
	struct vm_area_struct *vma = vma_lookup(r->space->mm, r->a);

	return vma ? vma->smv_domain : SMV_ORDINARY;
}

static long get(struct request *r)
{
	return smv_rights(r->view, r->domain->id);
}

static int require(struct request *r, unsigned int domain, unsigned int rights)
{
	if (domain == SMV_ORDINARY)
		return -EINVAL;
	return rights & ~smv_rights(r->caller, domain) ? -EPERM : 0;
}

static long map(struct request *r)
{
	return require(r, r->domain->id, SMV_ALLOCATE) ?:
	       smv_domain_map(r->space, r->domain, r->b, r->c);
}

/* It destroys data, and whoever maps that place next gets the writes that are meant for it. */
static long unmap(struct request *r)
{
	unsigned int domain = which_domain(r);

	return require(r, domain, SMV_ALLOCATE | SMV_WRITE) ?:
	       smv_domain_unmap(r->space, domain, r->a, r->b);
}

static long create_view(struct request *r)
{
	return smv_view_create(r->space, SMV_MASTER);
}

static long kill_view(struct request *r)
{
	if (r->view->id == SMV_MASTER)
		return -EINVAL;
	smv_view_kill(r->view);
	return 0;
}

static long bind(struct request *r)
{
	int err = smv_tables_prepare(r->view);

	if (!err)
		smv_bind_next(r->view);
	return err;
}

static long create_domain(struct request *r)
{
	return r->a & ~SMV_RIGHTS ? -EINVAL : smv_domain_create(r->space, r->a);
}

static long kill_domain(struct request *r)
{
	return r->domain->id == SMV_ORDINARY ? -EINVAL : smv_domain_kill(r->space, r->domain);
}

/* It can give a view its first access to a domain. To change that is for SMV_CHANGE. */
static long join(struct request *r)
{
	unsigned int rights = get(r) | SMV_MEMBER | r->c;

	if (r->c & ~(SMV_RIGHTS | SMV_KEEP) || smv_view_must_forget(r->view, r->domain->id, rights))
		return -EINVAL;
	return smv_view_set(r->view, r->domain, rights);
}

static long leave(struct request *r)
{
	return get(r) & SMV_MEMBER ? smv_view_set(r->view, r->domain, 0) : -EINVAL;
}

static long change(struct request *r)
{
	unsigned int rights = (get(r) & ~(r->c >> 8)) | (r->c & SMV_RIGHTS);

	if (r->c & ~SMV_EDIT(SMV_RIGHTS, SMV_RIGHTS) || !(rights & SMV_MEMBER))
		return -EINVAL;
	return smv_view_set(r->view, r->domain, rights) ?: (int)(rights & SMV_RIGHTS);
}

static long open_range(struct request *r)
{
	return smv_space_open(r->space, r->a, r->b);
}

/* A request needs view 0, or mmap_lock for writing. */
enum { MASTER = 1, VMAS = 2 };

static const struct {
	long (*handle)(struct request *r);
	/* A letter for each: d is a domain, v a view, and n any other number. */
	char arguments[4];
	unsigned int needs;
} requests[] = {
	[SMV_WHICH_VIEW]	= { which_view,		"",	0 },
	[SMV_WHICH_DOMAIN]	= { which_domain,	"n",	VMAS },
	[SMV_GET]		= { get,		"dv",	0 },
	[SMV_MAP]		= { map,		"dnn",	VMAS },
	[SMV_UNMAP]		= { unmap,		"nn",	VMAS },
	[SMV_CREATE_VIEW]	= { create_view,	"",	MASTER },
	[SMV_KILL_VIEW]		= { kill_view,		"v",	MASTER | VMAS },
	[SMV_BIND]		= { bind,		"v",	MASTER },
	[SMV_CREATE_DOMAIN]	= { create_domain,	"n",	MASTER },
	[SMV_KILL_DOMAIN]	= { kill_domain,	"d",	MASTER | VMAS },
	[SMV_JOIN]		= { join,		"dvn",	MASTER },
	[SMV_LEAVE]		= { leave,		"dv",	MASTER | VMAS },
	[SMV_CHANGE]		= { change,		"dvn",	MASTER | VMAS },
	[SMV_OPEN]		= { open_range,		"nn",	MASTER },
};

static bool look_up(struct request *r, char kind, unsigned long value, bool self_allowed)
{
	switch (kind) {
	case 'd':
		r->domain = xa_load(&r->space->domains, value);
		return r->domain;
	case 'v':
		r->view = self_allowed && value == SMV_SELF ? r->caller :
			  xa_load(&r->space->views, value);
		return r->view;
	default:
		return kind == 'n' || !value;
	}
}

static long perform(unsigned long number, struct request *r)
{
	const unsigned long values[] = { r->a, r->b, r->c };

	guard(mutex)(&r->space->lock);
	smv_views_reap(r->space);
	for (int i = 0; i < ARRAY_SIZE(values); i++)
		if (!look_up(r, requests[number].arguments[i], values[i], number == SMV_GET))
			return -EINVAL;
	return requests[number].handle(r);
}

/* The two requests of a process that has no views. */
static long without_views(unsigned long number, unsigned long a, unsigned long b, unsigned long c)
{
	if (c)
		return -EINVAL;
	if (number == SMV_MAP_PLAIN)
		return smv_map_plain(current->mm, a, b);
	return a & ~SMV_RIGHTS || b ? -EINVAL : smv_space_init(a, SMV_MASTER);
}

long smv_prctl(unsigned long number, unsigned long a, unsigned long b, unsigned long c)
{
	struct mm_struct *mm = current->mm;
	struct request r = { .space = mm->smv, .a = a, .b = b, .c = c };
	long result;

	if (number == SMV_INIT || number == SMV_MAP_PLAIN) {
		if (mmap_write_lock_killable(mm))
			return -EINTR;
		result = without_views(number, a, b, c);
		mmap_write_unlock(mm);
		return result;
	}

	if (number >= ARRAY_SIZE(requests) || !task_has_view(current) || mm->smv->layer)
		return -EINVAL;
	number = array_index_nospec(number, ARRAY_SIZE(requests));
	r.caller = smv_view_of(current->smv_root);
	if (requests[number].needs & MASTER && r.caller->id != SMV_MASTER)
		return -EPERM;
	if (!(requests[number].needs & VMAS))
		return perform(number, &r);

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	result = perform(number, &r);
	mmap_write_unlock(mm);
	return result;
}
