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
#include <asm/domain.h>

/* Of 16 domains, Linux holds four and one is the lock domain. */
#define SHREDS_MAX_DOMAINS	11
#define SHREDS_ORDINARY_TAG	DOMAIN_USER
#define SHREDS_PRIVATE_CODE	true
#define SHREDS_FLUSH_SENDS_IPI	false
#define SHREDS_FOURTH_ARGUMENT(regs)	((regs)->ARM_r3)
#else
/* Of 16 keys, key 0 is everyone's and one is the lock domain. */
#define SHREDS_MAX_DOMAINS	14
#define SHREDS_ORDINARY_TAG	0
/* Keys do not govern instruction fetches. */
#define SHREDS_PRIVATE_CODE	false
#define SHREDS_FLUSH_SENDS_IPI	true
#define SHREDS_FOURTH_ARGUMENT(regs)	((regs)->r10)
#endif

/* Never open on any core, unless the policy is "none". */
#define SHREDS_LOCK_DOMAIN	PF_NO_DOMAIN
/* Pools own address space in aligned slots, since an ARM page table has one tag. */
#define SHREDS_SLOT_BYTES	SZ_2M

struct pt_regs;
struct shred_extent;
struct shred_pool;
struct shred_space;

/*
 * Fill space->tags[] with the lock domain and up to @wanted others, closed for
 * every thread. Returns how many others, or -ENOSPC. Under the mmap write lock.
 */
int shred_arch_reserve(struct shred_space *space, int wanted);

/* Let this core use @tag and no other of the space's; or none. Interrupts are off. */
void shred_arch_open(struct shred_space *space, int tag);
void shred_arch_close(struct shred_space *space);

/*
 * Write the pool's tag into the page tables of a whole extent, or of a page that
 * has just been mapped with shred_arch_page_prot(). Under pool->lock.
 */
void shred_arch_tag_extent(struct shred_extent *extent, int tag);
void shred_arch_tag_new_page(struct shred_extent *extent, unsigned long addr, int tag);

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
