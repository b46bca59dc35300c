// SPDX-License-Identifier: GPL-2.0-only
/* ARMv7 memory domains, with short descriptors. */

#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/smv_twins.h>
#include <asm/domain.h>
#include <asm/tlbflush.h>

#include "arch.h"
#include "pool.h"
#include "space.h"

#if defined(CONFIG_ARM_LPAE) || defined(CONFIG_CPU_SW_DOMAIN_PAN) || \
	defined(CONFIG_CPU_USE_DOMAINS) || defined(CONFIG_ARM_ERRATA_798181)
#error "shreds needs DACR to itself, and TLB flushes that send no IPI"
#endif
#ifdef CONFIG_UACCESS_WITH_MEMCPY
#error "shreds needs user copies that survive a domain fault"
#endif

#define SECTION_PAGES		(SECTION_SIZE / PAGE_SIZE)

/* The domains above Linux's are free in every process. */
int shred_arch_reserve(struct shred_space *space, int wanted)
{
	for (int i = 0; i <= wanted; i++)
		space->tags[i] = DOMAIN_VECTORS + 1 + i;
	return wanted;
}

/* Only the kernel can write DACR. */
int shred_arch_guard_rights(struct mm_struct *mm)
{
	return 0;
}

/* Linux's PMD is a pair of hardware descriptors, one for each MiB of the slot. */
static void tag_slot(pmd_t *pmd, const pmd_t *from, int tag)
{
	WRITE_ONCE(pmd[0], __pmd((pmd_val(from[0]) & ~PMD_DOMAIN_MASK) | PMD_DOMAIN(tag)));
	WRITE_ONCE(pmd[1], __pmd((pmd_val(from[1]) & ~PMD_DOMAIN_MASK) | PMD_DOMAIN(tag)));
	flush_pmd_entry(pmd);
}

void shred_arch_tag_extent(struct shred_extent *extent, int tag)
{
	struct mm_struct *mm = extent->vma->vm_mm;

	for_each_slot(addr, extent)
		tag_slot(pmd_off(mm, addr), pmd_off(mm, addr), tag);
}

void shred_arch_link_extent(struct shred_extent *extent, struct smv_root *twin, int tag)
{
	for_each_slot(addr, extent)
		tag_slot(smv_twin_pmd(twin, addr), pmd_off(twin->mm, addr), tag);
}

/* A page has the domain of its slot. */
void shred_arch_tag_new_page(struct shred_extent *extent, unsigned long addr)
{
}

static void flush_pages(struct vm_area_struct *vma, unsigned long first, unsigned long end)
{
	flush_tlb_range(vma, vma->vm_start + first * PAGE_SIZE, vma->vm_start + end * PAGE_SIZE);
}

/*
 * Every mapped page may be in some core's TLB with the old tag. A walk cache may
 * also hold the descriptor of a MiB in which nothing is mapped yet, and drops it
 * only for an address in that MiB. That comes first: until then, a page that is
 * mapped behind the scan can still get the old tag.
 */
void shred_arch_flush_extent(struct shred_extent *extent)
{
	for (unsigned long base = 0; base < extent->page_count; base += SECTION_PAGES) {
		unsigned long first = base + 1, end;

		flush_pages(extent->vma, base, first);
		for_each_set_bitrange_from(first, end, extent->mapped, base + SECTION_PAGES)
			flush_pages(extent->vma, first, end);
	}
}

bool shred_arch_flush_pages(struct shred_pool *pool, bool unless_large)
{
	struct shred_extent *extent;

	if (unless_large && READ_ONCE(pool->mapped_pages) > pf_auto_flush_pages(false))
		return false;
	list_for_each_entry_lockless(extent, &pool->extents, node)
		shred_arch_flush_extent(extent);
	return true;
}

void shred_arch_flush_asid(struct shred_space *space)
{
	if (!shred_space_has_twins(space))
		return flush_tlb_mm(space->mm);

	/* Linux would flush every process's. This reads the context, and nothing else of an mm. */
	for (int first = 0; first < space->domain_count; first += space->tag_count)
		__flush_tlb_mm(container_of(&space->domains[first].twin->context, struct mm_struct,
					    context));
}

/* Broadcast by the hardware. */
void shred_arch_flush_all(void)
{
	__flush_tlb_all();
}

/* Dirty from the start: ARM tracks that bit with a second fault. */
pgprot_t shred_arch_page_prot(struct shred_space *space, bool executable)
{
	return __pgprot(pgprot_val(executable ? PAGE_SHARED_EXEC : PAGE_SHARED) | L_PTE_DIRTY);
}

bool shred_arch_in_plain_mode(struct pt_regs *regs)
{
	return !(regs->ARM_cpsr & (PSR_T_BIT | PSR_J_BIT | PSR_E_BIT | PSR_IT_MASK));
}
