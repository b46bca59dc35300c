/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ASM_X86_ISOLATION_SCRUB_H
#define _ASM_X86_ISOLATION_SCRUB_H

#include <linux/ptrace.h>
#include <asm/fpu/signal.h>

/* See isolation_scrub(). */
static inline void arch_isolation_scrub(struct pt_regs *regs, unsigned long sp)
{
	*regs = (struct pt_regs){
		.orig_ax = -1,
		.cs = regs->cs,
		.flags = X86_EFLAGS_FIXED | X86_EFLAGS_IF,
		.sp = sp,
		.ss = regs->ss,
	};
	fpu__clear_user_states(&current->thread.fpu);
}

#endif /* _ASM_X86_ISOLATION_SCRUB_H */
