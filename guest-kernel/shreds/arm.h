/* SPDX-License-Identifier: GPL-2.0-only */
/* ARMv7 memory domains. See arch.h. */
#ifndef SHREDS_ARM_H
#define SHREDS_ARM_H

#include <asm/barrier.h>
#include <asm/domain.h>
#include <asm/ptrace.h>

/* Of 16 domains, Linux holds four and one is the lock domain. */
#define SHREDS_MAX_DOMAINS	11
#define SHREDS_ORDINARY_TAG	DOMAIN_USER
#define SHREDS_TAGS_PAGES	false
#define SHREDS_PRIVATE_CODE	true
#define SHREDS_FLUSH_SENDS_IPI	false
#define SHREDS_FIRST_ARGUMENT(regs)	((regs)->ARM_r0)
#define SHREDS_SECOND_ARGUMENT(regs)	((regs)->ARM_r1)
#define SHREDS_THIRD_ARGUMENT(regs)	((regs)->ARM_r2)
#define SHREDS_FOURTH_ARGUMENT(regs)	((regs)->ARM_r3)
#define SHREDS_RESULT(regs)		((regs)->ARM_r0)

static inline void shred_write_dacr(unsigned int value)
{
	asm volatile("mcr p15, 0, %0, c3, c0" : : "r" (value) : "memory");
}

static inline void shred_arch_open(struct mm_struct *mm, int tag)
{
	shred_write_dacr(DACR_INIT | domain_val(tag, DOMAIN_CLIENT));
}

static inline void shred_arch_close(struct mm_struct *mm)
{
	shred_write_dacr(DACR_INIT);
}

static inline void shred_arch_sync_rights(void)
{
	isb();
}

#endif /* SHREDS_ARM_H */
