/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Hooks for a driver that isolates memory inside a process.
 *
 * The driver embeds these structures in its own state, and points
 * current->isolation and current->mm->isolation at them. Neither pointer is
 * inherited by a child or survives exec, and a task that has none pays one
 * test per hook. The driver's mappings set vm_operations_struct.admit.
 */
#ifndef _LINUX_ISOLATION_H
#define _LINUX_ISOLATION_H

#include <linux/mm_types.h>
#include <linux/sched.h>

struct isolation_task;
struct pt_regs;

/**
 * struct isolation_ops - events of a task, each called by that task
 * @rights_fault: An access to @addr met a closed domain. Return true to retry
 *	it; false raises SIGSEGV, or takes the kernel's exception fixup. May
 *	sleep only where a page fault could.
 * @signal_pending: The task is about to pick a signal.
 * @signal_deliver: A handler's frame is about to be built from @regs.
 * @may_clone: False refuses a new thread or process with EPERM.
 * @release: The task is leaving its mm. Called before the kernel writes to the
 *	robust list and clear_child_tid, which user space can aim anywhere.
 */
struct isolation_ops {
	bool (*rights_fault)(struct isolation_task *task, unsigned long addr,
			     struct pt_regs *regs);
	void (*signal_pending)(struct isolation_task *task);
	void (*signal_deliver)(struct isolation_task *task,
			       struct pt_regs *regs);
	bool (*may_clone)(struct isolation_task *task);
	void (*release)(struct isolation_task *task);
};

struct isolation_task {
	const struct isolation_ops *ops;
};

/**
 * struct isolation_mm - a driver's hold on an address space
 * @release: The mm has no users and no mappings left. May sleep.
 */
struct isolation_mm {
	void (*release)(struct isolation_mm *state);
};

static inline bool isolation_rights_fault(unsigned long addr,
					  struct pt_regs *regs)
{
	struct isolation_task *task = current->isolation;

	return task && task->ops->rights_fault(task, addr, regs);
}

static inline void isolation_signal_pending(void)
{
	struct isolation_task *task = current->isolation;

	if (task)
		task->ops->signal_pending(task);
}

static inline void isolation_signal_deliver(struct pt_regs *regs)
{
	struct isolation_task *task = current->isolation;

	if (task)
		task->ops->signal_deliver(task, regs);
}

static inline bool isolation_may_clone(void)
{
	struct isolation_task *task = current->isolation;

	return !task || task->ops->may_clone(task);
}

static inline void isolation_task_release(void)
{
	struct isolation_task *task = current->isolation;

	if (task)
		task->ops->release(task);
}

static inline void isolation_mm_release(struct mm_struct *mm)
{
	if (mm->isolation)
		mm->isolation->release(mm->isolation);
}

#endif /* _LINUX_ISOLATION_H */
