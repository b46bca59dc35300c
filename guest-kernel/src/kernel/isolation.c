// SPDX-License-Identifier: GPL-2.0-only
/* The parts of <linux/isolation.h> that are not inline. */

#include <linux/export.h>
#include <linux/isolation.h>
#include <linux/isolation_shortcut.h>
#include <linux/sched/task.h>
#include <linux/smv.h>

const struct isolation_guard *isolation_guard __read_mostly;
EXPORT_SYMBOL_GPL(isolation_guard);

long (*isolation_serve)(unsigned long request, unsigned long arg) __read_mostly;
EXPORT_SYMBOL_GPL(isolation_serve);

bool isolation_guards(struct task_struct *task)
{
	struct isolation_mm *hook;

	guard(task_lock)(task);
	if (!task->mm)
		return false;
	hook = READ_ONCE(task->mm->isolation);
	return (hook && !hook->unprotected) || mm_has_views(task->mm);
}

asmlinkage bool isolation_shortcut(struct task_struct *task, struct pt_regs *regs, int nr)
{
	return __isolation_shortcut(task, regs, nr);
}
