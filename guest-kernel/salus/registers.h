/* SPDX-License-Identifier: GPL-2.0-only */
/* All that depends on the architecture. A code address has ARM's Thumb bit. */
#ifndef _MM_SALUS_REGISTERS_H
#define _MM_SALUS_REGISTERS_H

#include <linux/ptrace.h>
#include <linux/uaccess.h>

#ifdef CONFIG_ARM

static inline void salus_arch_set_gated(bool gated)
{
	update_thread_flag(TIF_SYSCALL_AUDIT, gated);
}

static inline void salus_arch_copy(struct pt_regs *to, const struct pt_regs *from)
{
	*to = *from;
}

static inline bool salus_arch_is_code_address(unsigned long addr)
{
	return (addr & 3) != 2;
}

static inline unsigned long salus_arch_pc(struct pt_regs *regs)
{
	return regs->ARM_pc | !!thumb_mode(regs);
}

static inline bool salus_arch_is_native(struct pt_regs *regs)
{
	return !(regs->ARM_cpsr & PSR_J_BIT);
}

static inline void salus_arch_jump(struct pt_regs *regs, unsigned long addr)
{
	regs->ARM_pc = addr & ~1UL;
	regs->ARM_cpsr &= ~(PSR_T_BIT | PSR_IT_MASK);
	regs->ARM_cpsr |= addr & 1 ? PSR_T_BIT : 0;
}

/* As a function that does nothing but return. False if that would fault. */
static inline bool salus_arch_skip_function(struct pt_regs *regs)
{
	salus_arch_jump(regs, regs->ARM_lr);
	return true;
}

static inline unsigned long salus_arch_first_argument(struct pt_regs *regs)
{
	return regs->ARM_r0;
}

/* Not even the byte order is left as the caller had it. */
static inline void salus_arch_start(struct pt_regs *regs, unsigned long entry, unsigned long top,
				    unsigned long first, unsigned long second)
{
	regs->ARM_r0 = first;
	regs->ARM_r1 = second;
	/* One by one, or the compiler would call memset(). */
#pragma GCC unroll 13
	for (int i = 2; i < 15; i++)
		WRITE_ONCE(regs->uregs[i], 0);
	regs->ARM_sp = top;
	regs->ARM_cpsr = USR_MODE | PSR_ENDSTATE;
	salus_arch_jump(regs, entry);
}

static inline void salus_arch_set_result(struct pt_regs *regs, unsigned long result)
{
	regs->ARM_r0 = result;
}

static inline void salus_arch_repeat_syscall(struct pt_regs *regs)
{
	regs->ARM_pc -= thumb_mode(regs) ? 2 : 4;
}

#else

static inline void salus_arch_set_gated(bool gated)
{
	if (gated)
		set_syscall_work(SYSCALL_AUDIT);
	else
		clear_syscall_work(SYSCALL_AUDIT);
}

/* An assignment becomes REP MOVS, which is slow to start. */
static inline void salus_arch_copy(struct pt_regs *to, const struct pt_regs *from)
{
#pragma GCC unroll 21
	for (int i = 0; i < sizeof(*to) / sizeof(long); i++)
		WRITE_ONCE(((unsigned long *)to)[i], ((const unsigned long *)from)[i]);
}

static inline bool salus_arch_is_code_address(unsigned long addr)
{
	return true;
}

static inline unsigned long salus_arch_pc(struct pt_regs *regs)
{
	return regs->ip;
}

/* Any process can jump to the 32-bit code segment. */
static inline bool salus_arch_is_native(struct pt_regs *regs)
{
	return user_64bit_mode(regs);
}

/* No call preserves RCX and R11. With these values, the way out is SYSRET and not IRET. */
static inline void salus_arch_jump(struct pt_regs *regs, unsigned long addr)
{
	regs->ip = addr;
	regs->cx = addr;
	regs->flags &= ~X86_EFLAGS_RF;
	regs->r11 = regs->flags;
}

static inline bool salus_arch_skip_function(struct pt_regs *regs)
{
	unsigned long addr;

	if (get_user(addr, (unsigned long __user *)regs->sp))
		return false;
	regs->sp += sizeof(addr);
	salus_arch_jump(regs, addr);
	return true;
}

static inline unsigned long salus_arch_first_argument(struct pt_regs *regs)
{
	return regs->di;
}

/* The flags go too: direction, trap and alignment check. The stack is as after a call. */
static inline void salus_arch_start(struct pt_regs *regs, unsigned long entry, unsigned long top,
				    unsigned long first, unsigned long second)
{
	/* One by one, or the compiler would use REP STOS. */
#pragma GCC unroll 13
	for (int i = 0; i < offsetof(struct pt_regs, si) / sizeof(long); i++)
		WRITE_ONCE(((unsigned long *)regs)[i], 0);
	regs->di = first;
	regs->si = second;
	regs->orig_ax = -1;
	regs->sp = top - sizeof(long);
	regs->flags = X86_EFLAGS_FIXED | X86_EFLAGS_IF;
	salus_arch_jump(regs, entry);
}

static inline void salus_arch_set_result(struct pt_regs *regs, unsigned long result)
{
	regs->ax = result;
	regs->orig_ax = -1;
}

static inline void salus_arch_repeat_syscall(struct pt_regs *regs)
{
	salus_arch_set_result(regs, regs->orig_ax);
	regs->ip -= 2;
}

#endif
#endif /* _MM_SALUS_REGISTERS_H */
