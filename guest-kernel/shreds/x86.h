/* SPDX-License-Identifier: GPL-2.0-only */
/* x86-64 protection keys. See arch.h. */
#ifndef SHREDS_X86_H
#define SHREDS_X86_H

#include <asm/pkru.h>

/* Of 16 keys, key 0 is everyone's and one is the lock domain. */
#define SHREDS_MAX_DOMAINS	14
#define SHREDS_ORDINARY_TAG	0
#define SHREDS_TAGS_PAGES	true
/* Keys do not govern instruction fetches. */
#define SHREDS_PRIVATE_CODE	false
#define SHREDS_FLUSH_SENDS_IPI	true
#define SHREDS_FIRST_ARGUMENT(regs)	((regs)->di)
#define SHREDS_SECOND_ARGUMENT(regs)	((regs)->si)
#define SHREDS_THIRD_ARGUMENT(regs)	((regs)->dx)
#define SHREDS_FOURTH_ARGUMENT(regs)	((regs)->r10)
#define SHREDS_RESULT(regs)		((regs)->ax)

static inline u32 shred_pkru_bits(int key)
{
	return (PKRU_AD_BIT | PKRU_WD_BIT) << key * PKRU_BITS_PER_PKEY;
}

/* The program's own keys keep their bits. */
static inline void shred_arch_open(struct mm_struct *mm, int tag)
{
	wrpkru((rdpkru() | mm->context.reserved_pkru) & ~shred_pkru_bits(tag));
}

static inline void shred_arch_close(struct mm_struct *mm)
{
	wrpkru(rdpkru() | mm->context.reserved_pkru);
}

static inline void shred_arch_sync_rights(void)
{
}

#endif /* SHREDS_X86_H */
