// SPDX-License-Identifier: GPL-2.0-only
/* Who may do what. Nothing here changes anything, and all of it works under a VMA's lock alone. */

#include <linux/mman.h>
#include <pinfold/marker.h>

#include "arch.h"

/* With SMV_MEMBER and SMV_KEEP. The domain exists. */
unsigned int smv_rights(struct smv_view *view, unsigned int domain)
{
	void *entry = xa_load(&view->rights, domain);
	unsigned int rights;

	if (entry)
		rights = xa_to_value(entry);
	else if (view->id == SMV_MASTER)
		rights = SMV_MEMBER | SMV_RIGHTS;
	else
		rights = ((struct smv_domain *)xa_load(&view->space->domains, domain))->common;

	if (READ_ONCE(view->is_killed) && domain != SMV_ORDINARY && !(rights & SMV_KEEP))
		return 0;
	return rights;
}

unsigned int smv_access_of(unsigned int rights)
{
	return rights & SMV_ACCESS ? (rights & SMV_ACCESS) | SMV_READ : 0;
}

/* What its page tables allow throughout the domain. */
unsigned int smv_access(struct smv_view *view, unsigned int domain)
{
	if (domain == SMV_ORDINARY)
		return READ_ONCE(view->ordinary);
	return smv_access_of(smv_rights(view, domain));
}

/* Code, constants and the vDSO, without which no thread could run. */
static bool is_constant(struct vm_area_struct *vma)
{
	return !vma_is_anonymous(vma) && !(vma->vm_flags & (VM_WRITE | VM_MAYSHARE));
}

static bool is_open(struct smv_space *space, unsigned long addr)
{
	/* Pairs with smv_space_open(). */
	unsigned int count = smp_load_acquire(&space->open_count);

	for (unsigned int i = 0; i < count; i++)
		if (addr - space->open[i].start < space->open[i].bytes)
			return true;
	return false;
}

/* The same for one page, where domain 0 has exceptions. */
unsigned int smv_access_at(struct smv_view *view, struct vm_area_struct *vma, unsigned long addr)
{
	unsigned int access = smv_access(view, vma->smv_domain);

	if (vma->smv_domain != SMV_ORDINARY || access == SMV_ACCESS)
		return access;
	if (is_constant(vma))
		return access | SMV_READ | (view->runs_no_constants ? 0 : SMV_EXECUTE);
	return is_open(view->space, addr) ? access | SMV_READ | SMV_WRITE : access;
}

/* NULL for another process, and for a kernel thread that has borrowed the mm. */
static struct smv_view *caller_in(struct mm_struct *mm)
{
	struct smv_root *root = smv_root_for(mm, current);

	return root ? smv_view_of(root) : NULL;
}

/* An outsider gets nothing, or a thread could reach more through a child than by itself. */
static unsigned int callers_access(struct vm_area_struct *vma)
{
	struct smv_view *view = caller_in(vma->vm_mm);

	return view ? smv_access(view, vma->smv_domain) : 0;
}

static unsigned int right_for(unsigned int fault_flags)
{
	if (fault_flags & FAULT_FLAG_WRITE)
		return SMV_WRITE;
	return fault_flags & FAULT_FLAG_INSTRUCTION ? SMV_EXECUTE : SMV_READ;
}

bool __smv_allows(struct vm_area_struct *vma, unsigned long addr, unsigned int fault_flags)
{
	struct smv_view *view = caller_in(vma->vm_mm);

	return view && smv_access_at(view, vma, addr) & right_for(fault_flags);
}

bool __smv_refuses(struct vm_area_struct *vma, unsigned long addr, unsigned int fault_flags)
{
	static const char *const verbs[] = {
		[SMV_READ] = "read", [SMV_WRITE] = "write", [SMV_EXECUTE] = "execute",
	};
	struct smv_view *view = caller_in(vma->vm_mm);

	if (__smv_allows(vma, addr, fault_flags))
		return false;

	pinfold_mark(PINFOLD_MARK_COUNT(PINFOLD_VIEW_FAULTS), NULL, 0);
	if (view && __ratelimit(&view->space->complaints))
		pr_notice("smv: thread %d in view %u may not %s domain %u at %#lx\n",
			  task_pid_nr(current), view->id, verbs[right_for(fault_flags)],
			  vma->smv_domain, addr);
	return true;
}

/* That path walks the mm's tables, and knows no VMA. */
bool __smv_allows_fast_gup(unsigned long start, unsigned long end)
{
	struct smv_view *view = caller_in(current->mm);

	return view && smv_access(view, SMV_ORDINARY) & SMV_WRITE &&
	       (end <= SMV_ARENA_START || start >= SMV_ARENA_END);
}

/* To move a mapping or to change its protection is as good as to write to it. */
bool __smv_may_modify(struct vm_area_struct *vma)
{
	if (vma->smv_domain != SMV_ORDINARY)
		return vma->vm_mm->smv->unmapping;
	return callers_access(vma) & SMV_WRITE;
}

bool __smv_may_advise(struct vm_area_struct *vma, int advice)
{
	switch (advice) {
	case MADV_WILLNEED:
	case MADV_COLD:
	case MADV_PAGEOUT:
		return callers_access(vma) & SMV_READ;
	case MADV_DONTNEED:
	case MADV_FREE:
		return callers_access(vma) & SMV_WRITE;
	default:
		return __smv_may_modify(vma);
	}
}

bool __smv_has_domain(struct mm_struct *mm, unsigned int id)
{
	return xa_load(&mm->smv->domains, id);
}
