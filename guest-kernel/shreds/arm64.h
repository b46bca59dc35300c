/* SPDX-License-Identifier: GPL-2.0-only */
/* AArch64 permission overlays. See arch.h. */
#ifndef SHREDS_ARM64_H
#define SHREDS_ARM64_H

#include <asm/barrier.h>
#include <asm/por.h>
#include <asm/ptrace.h>
#include <asm/sysreg.h>

/* Of 8 keys, key 0 is everyone's and one is the lock domain. */
#define SHREDS_MAX_DOMAINS	6
#define SHREDS_ORDINARY_TAG	0
#define SHREDS_TAGS_PAGES	true
#define SHREDS_PRIVATE_CODE	true
#define SHREDS_FLUSH_SENDS_IPI	false
#define SHREDS_FIRST_ARGUMENT(frame)	((frame)->regs[0])
#define SHREDS_SECOND_ARGUMENT(frame)	((frame)->regs[1])
#define SHREDS_THIRD_ARGUMENT(frame)	((frame)->regs[2])
#define SHREDS_FOURTH_ARGUMENT(frame)	((frame)->regs[3])
#define SHREDS_RESULT(frame)		((frame)->regs[0])

/* The program's own keys keep their fields. */
static inline u64 shred_closed_por(struct mm_struct *mm)
{
	return read_sysreg_s(SYS_POR_EL0) & ~(u64)mm->context.reserved_por;
}

static inline void shred_arch_open(struct mm_struct *mm, int tag)
{
	write_sysreg_s(shred_closed_por(mm) | POE_RXW << tag * POR_BITS_PER_PKEY, SYS_POR_EL0);
}

static inline void shred_arch_close(struct mm_struct *mm)
{
	write_sysreg_s(shred_closed_por(mm), SYS_POR_EL0);
}

static inline void shred_arch_sync_rights(void)
{
	isb();
}

#endif /* SHREDS_ARM64_H */
