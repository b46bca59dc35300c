/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps WRPKRU and XRSTOR out of a process's code, so that only the kernel writes PKRU.
 * It inspects each page as it is first run, after ERIM (Vahldiek-Oberwagner et al.,
 * USENIX Security 2019).
 *
 * Every VMA of such a process has VM_INSPECTED, so whatever makes or reprotects a PTE
 * leaves it without the right to execute. Only the fault that follows grants that,
 * to a page that holds neither instruction, at any offset, and that cannot change.
 *
 * The C library and the loader do have these instructions. Each is disarmed: in a
 * private copy of its page it becomes an undefined one with the same operands, which
 * the kernel carries out without touching the reserved keys.
 */
#ifndef _ASM_X86_INSPECTION_H
#define _ASM_X86_INSPECTION_H

#include <linux/mm_types.h>
#include <linux/sched.h>
#include <asm/ptrace.h>

/* Both instructions are known by their first three bytes. */
#define RIGHTS_WRITE_BYTES	3

/* The two bytes at an address are to become others. */
struct code_change {
	unsigned long addr;
	u8 bytes[2];
};

/* Under the mmap write lock. It lasts as long as the mm has users. */
int inspection_start(struct mm_struct *mm);
void __inspection_end(struct mm_struct *mm);
void __inspection_forget(struct mm_struct *mm);
bool __inspection_takes_fetch(unsigned long addr);

/* Where the function at @addr in current starts, by its unwinding table; or ULONG_MAX. */
unsigned long function_start(unsigned long addr);

/* The offset of the first rights write that lies within @bytes of @code, or -1. */
int rights_write_find(const u8 *code, int bytes);
/* How to be rid of the one at @addr in current's code, if that can be done safely. */
bool rights_write_disarm(unsigned long addr, unsigned long function, struct code_change *change);
bool __rights_write_emulate(struct pt_regs *regs);

/* As XRSTOR in user mode, but never of PKRU. False if that would have faulted. */
bool fpu__restore_for_user(void __user *area, u64 mask);

#ifdef CONFIG_X86_INTEL_MEMORY_PROTECTION_KEYS

/* At the end of fork. The child has no pools, so its code runs freely. */
static inline void inspection_dup_mm(struct mm_struct *old, struct mm_struct *mm)
{
	if (unlikely(old->context.inspection))
		__inspection_forget(mm);
}

static inline void inspection_exit_mm(struct mm_struct *mm)
{
	if (unlikely(mm->context.inspection))
		__inspection_end(mm);
}

/* For a fetch from a page that is present. True if it is to be tried again. */
static inline bool inspection_takes_fetch(struct pt_regs *regs, unsigned long addr)
{
	return user_mode(regs) && READ_ONCE(current->mm->context.inspection) &&
	       __inspection_takes_fetch(addr);
}

/* For an undefined instruction in user mode. True if it was a disarmed one. */
static inline bool rights_write_emulate(struct pt_regs *regs)
{
	return READ_ONCE(current->mm->context.has_disarmed_code) && __rights_write_emulate(regs);
}

#else

static inline void inspection_dup_mm(struct mm_struct *old, struct mm_struct *mm) { }
static inline void inspection_exit_mm(struct mm_struct *mm) { }
static inline bool inspection_takes_fetch(struct pt_regs *r, unsigned long addr) { return false; }
static inline bool rights_write_emulate(struct pt_regs *regs) { return false; }

#endif

#endif /* _ASM_X86_INSPECTION_H */
