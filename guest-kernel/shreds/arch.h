/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the driver asks of the hardware. A domain is an ARM domain or a
 * protection key, numbered from 0 whatever the hardware calls it.
 */
#ifndef SHREDS_ARCH_H
#define SHREDS_ARCH_H

#include <linux/mm_types.h>
#include <linux/sizes.h>

#include "policy.h"

/*
 * The architecture's own header defines these:
 *
 * SHREDS_MAX_DOMAINS: how many pools can have a domain at once.
 * SHREDS_ORDINARY_TAG: that of all other memory.
 * SHREDS_TAGS_PAGES: each PTE has the tag, and not each page table.
 * SHREDS_PRIVATE_CODE: a closed domain stops instruction fetches too.
 * SHREDS_FLUSH_SENDS_IPI: otherwise the hardware broadcasts a flush.
 * SHREDS_FIRST_ARGUMENT(regs) and so on, and SHREDS_RESULT(regs): those of a system call.
 *
 * shred_arch_open(mm, tag) lets this core use that tag and no other of the process's, and
 * shred_arch_close(mm) none. Interrupts are off. Each takes effect with the return to user
 * mode, or with shred_arch_sync_rights().
 */
#include SHREDS_ARCH_HEADER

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
