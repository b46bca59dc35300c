// SPDX-License-Identifier: GPL-2.0-only
/* Which view a task is in, and which a core has loaded. */

#include <linux/mmu_context.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>
#include <pinfold/marker.h>

#include "arch.h"

DEFINE_PER_CPU(struct smv_root *, smv_loaded);

bool smv_always_flush __ro_after_init;
module_param_named(flush, smv_always_flush, bool, 0444);

void __smv_note_switch(struct smv_root *root)
{
	/* Pairs with has_loaded(). */
	smp_store_release(raw_cpu_ptr(&smv_loaded), root);
	if (root)
		pinfold_mark(PINFOLD_MARK_COUNT(PINFOLD_VIEW_SWITCHES), NULL, 0);
}

static struct smv_root *hold(struct smv_view *view)
{
	atomic_inc(&view->users);
	return &view->root;
}

static void drop(struct smv_root **root)
{
	struct smv_root *held = *root;

	WRITE_ONCE(*root, NULL);
	if (held)
		atomic_dec_return_release(&smv_view_of(held)->users);
}

/* Leaves the counts of users alone: the caller keeps @view alive, and comes back before it exits. */
void smv_visit(struct smv_view *view)
{
	guard(irqsave)();
	current->smv_root = &view->root;
	smv_arch_switch();
}

/* For a process's first thread, which is the only one that does not start in its view. */
void smv_enter(struct smv_view *view)
{
	hold(view);
	smv_visit(view);
}

/* The choice is the caller's own, so no other thread's clone can take it. */
void smv_bind_next(struct smv_view *view)
{
	drop(&current->smv_next);
	current->smv_next = hold(view);
}

void __smv_clone(struct task_struct *child, unsigned long clone_flags)
{
	if (!(clone_flags & CLONE_VM))
		child->smv_root = hold(child->mm->smv->heir);
	else if (clone_flags & CLONE_THREAD && current->smv_next && !(child->flags & PF_USER_WORKER))
		swap(child->smv_root, current->smv_next);
	else
		child->smv_root = hold(smv_view_of(current->smv_root));
}

void __smv_leave(struct task_struct *task)
{
	/* A clone has failed. Its retry must not start in the caller's view instead. */
	if (task != current && task->smv_root->mm == current->mm && !current->smv_next)
		swap(task->smv_root, current->smv_next);
	drop(&task->smv_next);
	drop(&task->smv_root);
}

static bool has_loaded(int cpu, void *root)
{
	/* Pairs with __smv_note_switch(). */
	return smp_load_acquire(per_cpu_ptr(&smv_loaded, cpu)) == root;
}

static void unload_here(void *root)
{
	if (smv_loaded_root() == root)
		smv_arch_unload();
}

/* The view has no threads, but an idle core keeps the tables of the last one that it ran. */
void smv_unload(struct smv_view *view)
{
	on_each_cpu_cond(has_loaded, unload_here, &view->root, true);
}
