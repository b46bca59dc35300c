/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ASM_ARM_ISOLATION_SCRUB_H
#define _ASM_ARM_ISOLATION_SCRUB_H

#include <linux/ptrace.h>

/* See isolation_scrub(). */
static inline void arch_isolation_scrub(struct pt_regs *regs, unsigned long sp)
{
	struct thread_info *info = current_thread_info();
	struct vfp_hard_struct *vfp = &info->vfpstate.hard;

	memset(regs->uregs, 0, offsetof(struct pt_regs, ARM_cpsr));
	regs->ARM_ORIG_r0 = -1;
	regs->ARM_sp = sp;
	regs->ARM_cpsr &= ~(APSR_MASK | PSR_IT_MASK);

	vfp_sync_hwstate(info);
	vfp_flush_hwstate(info);
	memset(vfp->fpregs, 0, sizeof(vfp->fpregs));
	vfp->fpscr = 0;
}

#endif /* _ASM_ARM_ISOLATION_SCRUB_H */
