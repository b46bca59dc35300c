/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ASM_ARM64_ISOLATION_SCRUB_H
#define _ASM_ARM64_ISOLATION_SCRUB_H

#include <linux/ptrace.h>
#include <asm/fpsimd.h>

/* See isolation_scrub(). */
static inline void arch_isolation_scrub(struct pt_regs *regs, unsigned long sp)
{
	memset(regs->regs, 0, sizeof(regs->regs));
	regs->orig_x0 = 0;
	regs->sp = sp;
	regs->pc = 0;
	regs->pstate &= ~(PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT | PSR_BTYPE_MASK);
	fpsimd_flush_thread();
}

#endif /* _ASM_ARM64_ISOLATION_SCRUB_H */
