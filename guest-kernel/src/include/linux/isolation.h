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

#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched.h>

/* The prctl() that calls isolation_ops.leave. Seccomp does not see it. */
#define PR_ISOLATION_LEAVE	0x49534f4c
/* The one that calls isolation_serve. See isolation_exempts_prctl(). */
#define PR_ISOLATION_REQUEST	0x49534f52

/* In vma->vm_flags, at the bit that VM_DENYWRITE left free: see isolation_seals(). */
#define VM_ISOLATED_CODE	0x00000800

/* An attribute that only the driver can set or remove. */
#define ISOLATION_XATTR		"trusted.isolation"

/* In inode->i_flags: isolation_guard.file_use wants to see this file. */
#define S_ISOLATED		(1U << 31)

struct isolation_task;
struct pt_regs;

/**
 * struct isolation_ops - events of a task, each called by that task
 * @rights_fault: An access to @addr met a closed domain. Return true to retry
 *	it; false raises SIGSEGV, or takes the kernel's exception fixup. May
 *	sleep only where a page fault could.
 * @signal_pending: The task is about to pick a signal.
 * @signal_deliver: A handler's frame or a core dump is about to be built from
 *	@regs, or the signal is fatal.
 * @active: True while the task has rights that the rest of its process lacks.
 *	Then clone, exec and io_uring requests fail with EPERM, and rseq aborts
 *	nothing.
 * @reaches: True if @addr is in memory that those rights open.
 * @leave: Give them up. Returns 0 or a negative errno.
 * @shortcut: Optional. The task has made the system call @nr, an ioctl() or a
 *	prctl() that nothing traces or filters. Interrupts are still off. Return
 *	true if the call is done, and @regs has its result.
 * @release: The task is leaving its mm. Called before the kernel writes to the
 *	robust list and clear_child_tid, which user space can aim anywhere.
 */
struct isolation_ops {
	bool (*rights_fault)(struct isolation_task *task, unsigned long addr,
			     struct pt_regs *regs);
	void (*signal_pending)(struct isolation_task *task);
	void (*signal_deliver)(struct isolation_task *task,
			       struct pt_regs *regs);
	bool (*active)(struct isolation_task *task);
	bool (*reaches)(struct isolation_task *task, unsigned long addr);
	int (*leave)(struct isolation_task *task);
	bool (*shortcut)(struct isolation_task *task, struct pt_regs *regs, int nr);
	void (*release)(struct isolation_task *task);
};

struct isolation_task {
	const struct isolation_ops *ops;
};

/**
 * struct isolation_mm - a driver's hold on an address space
 * @release: The mm has no users and no mappings left. May sleep.
 * @unprotected: The driver only supplies memory, so there is nothing to guard.
 */
struct isolation_mm {
	void (*release)(struct isolation_mm *state);
	bool unprotected;
};

/**
 * struct isolation_guard - events of any task; each returns 0 or a negative errno
 * @load_module: A module is about to be loaded.
 * @file_open: A file is being opened. May sleep.
 * @file_use: A file with S_ISOLATED is about to be read, written or @mapped.
 */
struct isolation_guard {
	int (*load_module)(void);
	int (*file_open)(struct file *file);
	int (*file_use)(struct file *file, bool mapped);
};

/* Set at most once, by a driver that is never unloaded. */
extern const struct isolation_guard *isolation_guard;
/* Likewise. Returns what the prctl() is to return. */
extern long (*isolation_serve)(unsigned long request, unsigned long arg);

/* True if a driver or views protect @task's mm, which puts it out of ptrace's reach. */
bool isolation_guards(struct task_struct *task);

/* True if @vma cannot be unmapped, moved, reprotected or advised. */
static inline bool isolation_seals(struct vm_area_struct *vma)
{
	return (vma->vm_flags & VM_ISOLATED_CODE) || vma_is_isolated(vma);
}

static inline long isolation_request(unsigned long request, unsigned long arg)
{
	typeof(isolation_serve) serve = READ_ONCE(isolation_serve);

	return serve ? serve(request, arg) : -ENODEV;
}

static inline int isolation_load_module(void)
{
	const struct isolation_guard *guard = READ_ONCE(isolation_guard);

	return guard ? guard->load_module() : 0;
}

static inline int isolation_file_open(struct file *file)
{
	const struct isolation_guard *guard = READ_ONCE(isolation_guard);

	return guard ? guard->file_open(file) : 0;
}

/* @file is NULL for an anonymous mapping. */
static inline int isolation_file_use(struct file *file, bool mapped)
{
	if (likely(!file || !(file_inode(file)->i_flags & S_ISOLATED)))
		return 0;
	return isolation_guard->file_use(file, mapped);
}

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

static inline bool isolation_active(void)
{
	struct isolation_task *task = current->isolation;

	return task && task->ops->active(task);
}

/* A process's first request is filtered, so that a sandbox can keep it from the driver. */
static inline bool isolation_exempts_prctl(unsigned long option)
{
	return (option == PR_ISOLATION_REQUEST && READ_ONCE(current->mm->isolation)) ||
	       (option == PR_ISOLATION_LEAVE && isolation_active());
}

static inline bool isolation_reaches(const void __user *addr)
{
	struct isolation_task *task = current->isolation;

	return task && task->ops->reaches(task, (unsigned long)addr);
}

static inline int isolation_leave(void)
{
	struct isolation_task *task = current->isolation;

	return task ? task->ops->leave(task) : -EPERM;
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
