/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the driver asks of the hardware. Domains are numbered from 0. */
#ifndef SHREDS_ARCH_H
#define SHREDS_ARCH_H

#include <linux/mm_types.h>
#include <linux/sizes.h>

#include "policy.h"

/* ARM has 16 domains. Linux holds four, and one is the lock domain. */
#define SHREDS_MAX_DOMAINS	11
/* Never open on any core. */
#define SHREDS_LOCK_DOMAIN	PF_NO_DOMAIN
/* Pools own address space in aligned slots, since a page table has one tag. */
#define SHREDS_SLOT_BYTES	SZ_2M

struct pt_regs;
struct shred_extent;
struct shred_pool;

/* Let this core use @domain and no other; or none. Interrupts are off. */
void shred_arch_open(int domain);
void shred_arch_close(void);

/*
 * Tag memory with pool->domain. On return no core can use an older tag. The
 * caller holds pool->lock.
 */
void shred_arch_retag_pool(struct shred_pool *pool);
void shred_arch_retag_extent(struct shred_extent *extent);

pgprot_t shred_arch_page_prot(bool executable);

/* Clear all of current's user registers, and leave its stack at @sp. */
void shred_arch_scrub(struct pt_regs *regs, unsigned long sp);

#endif /* SHREDS_ARCH_H */
