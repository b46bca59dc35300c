/* SPDX-License-Identifier: GPL-2.0-only */
/* The call of isolation_ops.shortcut, from a system call's entry. */
#ifndef _LINUX_ISOLATION_SHORTCUT_H
#define _LINUX_ISOLATION_SHORTCUT_H

#include <linux/isolation.h>
#include <linux/thread_info.h>

/* @task is current. */
static inline bool __isolation_shortcut(struct task_struct *task, struct pt_regs *regs, int nr)
{
	struct isolation_task *hook = task->isolation;
#ifdef CONFIG_GENERIC_ENTRY
	unsigned long is_watched = READ_ONCE(task_thread_info(task)->syscall_work);
#else
	unsigned long is_watched = read_task_thread_flags(task) & _TIF_SYSCALL_WORK;
#endif

	if (unlikely(is_watched))
		return false;
	return likely(hook && hook->ops->shortcut) && hook->ops->shortcut(hook, regs, nr);
}

/* The same, for an entry that is written in assembly. */
asmlinkage bool isolation_shortcut(struct task_struct *task, struct pt_regs *regs, int nr);

#endif /* _LINUX_ISOLATION_SHORTCUT_H */
