/* SPDX-License-Identifier: GPL-2.0-only */
/* Salus compartments: the hooks. mm/salus/salus.h describes the design. */
#ifndef _LINUX_SALUS_H
#define _LINUX_SALUS_H

#include <linux/smv.h>

struct pt_regs;

long salus_prctl(unsigned long request, unsigned long a, unsigned long b);
bool __salus_takes_fetch(struct pt_regs *regs, unsigned long addr);
bool __salus_is_in_use(void);

/*
 * Sees each system call of a task that has the work flag SYSCALL_AUDIT, before
 * ptrace and seccomp do. True if the call is over: @regs are then final, and
 * must not be taken for those of a call to restart.
 */
asmlinkage bool salus_gate(struct pt_regs *regs);

/* User mode could not fetch from @addr. True if that is an entry point, and no error. */
static inline bool salus_takes_fetch(struct pt_regs *regs, unsigned long addr)
{
	return IS_ENABLED(CONFIG_SALUS) && task_has_view(current) &&
	       __salus_takes_fetch(regs, addr);
}

/* Whether a fault in kernel mode should try the VMA's lock first, as one in user mode does. */
static inline bool salus_avoids_mmap_lock(void)
{
	return IS_ENABLED(CONFIG_SALUS) && task_has_view(current) && __salus_is_in_use();
}

#endif /* _LINUX_SALUS_H */
