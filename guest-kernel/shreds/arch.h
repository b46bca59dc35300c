/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the driver asks of the hardware. A domain is an ARM domain or an x86
 * protection key, numbered from 0 whatever the hardware calls it.
 */
#ifndef SHREDS_ARCH_H
#define SHREDS_ARCH_H

#include <linux/mm_types.h>
#include <linux/sizes.h>

#include "policy.h"

#ifdef CONFIG_ARM
#include <asm/barrier.h>
#include <asm/domain.h>
#include <asm/ptrace.h>

/* Of 16 domains, Linux holds four and one is the lock domain. */
#define SHREDS_MAX_DOMAINS	11
#define SHREDS_ORDINARY_TAG	DOMAIN_USER
#define SHREDS_PRIVATE_CODE	true
#define SHREDS_FLUSH_SENDS_IPI	false
/* A system call's arguments and its result. */
#define SHREDS_FIRST_ARGUMENT(regs)	((regs)->ARM_r0)
#define SHREDS_SECOND_ARGUMENT(regs)	((regs)->ARM_r1)
#define SHREDS_THIRD_ARGUMENT(regs)	((regs)->ARM_r2)
#define SHREDS_FOURTH_ARGUMENT(regs)	((regs)->ARM_r3)
#define SHREDS_RESULT(regs)		((regs)->ARM_r0)

static inline void shred_write_dacr(unsigned int value)
{
	asm volatile("mcr p15, 0, %0, c3, c0" : : "r" (value) : "memory");
}

/*
 * Let this core use @tag and no other of the process's; or none. Interrupts are off. It
 * takes effect with the return to user mode, or with shred_arch_sync_rights().
 */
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
#else
#include <asm/pkru.h>

/* Of 16 keys, key 0 is everyone's and one is the lock domain. */
#define SHREDS_MAX_DOMAINS	14
#define SHREDS_ORDINARY_TAG	0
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
#endif

/* Never open on any core, unless the policy is "none". */
#define SHREDS_LOCK_DOMAIN	PF_NO_DOMAIN
/* Each has all of the domains. Linux keeps PCIDs for six at a time. */
#define SHREDS_MAX_ADDRESS_SPACES	8
/* Pools own address space in aligned slots, since an ARM page table has one tag. */
#define SHREDS_SLOT_BYTES	SZ_2M

struct pt_regs;
struct shred_extent;
struct shred_pool;
struct shred_space;
struct smv_root;

/*
 * Fill space->tags[] with the lock domain and up to @wanted others, closed for
 * every thread. Returns how many others, or -ENOSPC. Under the mmap write lock.
 */
int shred_arch_reserve(struct shred_space *space, int wanted);

/* Keep the process from writing the rights register, if it could. Under the mmap write lock. */
int shred_arch_guard_rights(struct mm_struct *mm);

/*
 * Write a tag into the mm's page tables for a whole extent; or give the same one to a
 * page that has just been mapped with shred_arch_page_prot(). Under pool->lock.
 */
void shred_arch_tag_extent(struct shred_extent *extent, int tag);
void shred_arch_tag_new_page(struct shred_extent *extent, unsigned long addr);
/* Map it in a twin, with this tag. No twin has it, and no TLB either. Under pool->lock. */
void shred_arch_link_extent(struct shred_extent *extent, struct smv_root *twin, int tag);

/*
 * On return no core can use an older tag. The caller holds no raw lock and, if
 * SHREDS_FLUSH_SENDS_IPI, has interrupts on.
 */
void shred_arch_flush_extent(struct shred_extent *extent);
/* With @unless_large, it may instead return false, and leave the job to a wider flush. */
bool shred_arch_flush_pages(struct shred_pool *pool, bool unless_large);
void shred_arch_flush_asid(struct shred_space *space);
void shred_arch_flush_all(void);

pgprot_t shred_arch_page_prot(struct shred_space *space, bool executable);

/* Whether current will run the bytes after its system call as the S-compiler meant them. */
bool shred_arch_in_plain_mode(struct pt_regs *regs);

#endif /* SHREDS_ARCH_H */
