// SPDX-License-Identifier: GPL-2.0-only
/*
 * ARMv7 with short descriptors. A view is a first-level table, and a link is a
 * pair of its entries. Those have no bit for read-only or execute-never, so the
 * mm maps domains as read-write, and any other rights need a shadow.
 */

#include <linux/mm.h>
#include <linux/mmu_context.h>
#include <linux/pgalloc.h>

#include <asm/smp_plat.h>
#include <asm/tlbflush.h>

#include "arch.h"

/* Beyond this many pages, one flush of everything costs less. */
#define FLUSH_PAGES_MAX	512

static pmd_t *own_pmd(struct smv_root *root, unsigned long addr)
{
	return (pmd_t *)pgd_offset_pgd(root->pgd, addr);
}

/* The ASID comes with the first switch. */
int smv_arch_root_alloc(struct smv_root *root)
{
	root->pgd = pgd_alloc(root->mm);
	return root->pgd ? 0 : -ENOMEM;
}

void smv_arch_root_free(struct smv_root *root)
{
	/* pgd_free() would take the table at address 0 for its own. */
	pmd_t *first = own_pmd(root, 0);

	pmd_clear(first);
	pgd_free(root->mm, root->pgd);
}

void smv_arch_switch(void)
{
	check_and_switch_context(current->mm, current);
}

void smv_arch_unload(void)
{
	check_and_switch_context(current->active_mm, NULL);
}

/* The kernel's stacks may be there, so a fault cannot be left to do this. */
void smv_check_vmalloc_seq(struct smv_root *root)
{
	const unsigned int first = pgd_index(VMALLOC_START), last = pgd_index(VMALLOC_END - 1);
	int seq;

	while ((seq = atomic_read_acquire(&init_mm.context.vmalloc_seq)) !=
	       atomic_read(&root->context.vmalloc_seq)) {
		memcpy(root->pgd + first, init_mm.pgd + first, (last - first + 1) * sizeof(pgd_t));
		atomic_set_release(&root->context.vmalloc_seq, seq);
	}
}

/* By address, whatever the ASID (TLBIMVAAIS): one operation serves any number of views. */
void smv_flush_tlb_range(unsigned long start, unsigned long end)
{
	if (end - start > FLUSH_PAGES_MAX * PAGE_SIZE || !is_smp() || tlb_ops_need_broadcast()) {
		flush_tlb_all();
		return;
	}

	dsb(ishst);
	for (start &= PAGE_MASK; start < end; start += PAGE_SIZE)
		asm volatile("mcr p15, 0, %0, c8, c3, 3" : : "r" (start) : "memory");
	dsb(ish);
}

pgprot_t smv_arch_domain_prot(vm_flags_t flags)
{
	return vm_get_page_prot(flags & ~VM_EXEC);
}

unsigned int smv_arch_link_shift(unsigned long addr)
{
	return PMD_SHIFT;
}

/* A view that may execute a slot links it all the same, until it first does. */
bool smv_arch_can_link(struct smv_view *view, struct vm_area_struct *vma, unsigned long addr,
		       unsigned int access, bool fetch)
{
	if (vma->smv_domain == SMV_ORDINARY)
		return access == SMV_ACCESS;
	if (!(access & SMV_WRITE))
		return false;
	return !(access & SMV_EXECUTE) || !(fetch || mtree_load(&view->tables, addr >> PMD_SHIFT));
}

bool smv_arch_is_linked(struct smv_view *view, struct vm_area_struct *vma, unsigned long addr)
{
	return pmd_same(pmdp_get(own_pmd(&view->root, addr)), pmdp_get(pmd_off(vma->vm_mm, addr)));
}

int smv_arch_link(struct smv_view *view, unsigned long addr, unsigned int access)
{
	struct mm_struct *mm = view->root.mm;
	pmd_t *pmd = own_pmd(&view->root, addr);
	bool replaced = !pmd_none(*pmd);

	/* Both halves from the first, as the mm's second may still be on its way. */
	pmd_populate(mm, pmd, pmd_pgtable(pmdp_get(pmd_off(mm, addr))));
	return replaced;
}

void smv_arch_unlink(struct smv_view *view, unsigned long addr)
{
	pmd_t *pmd = own_pmd(&view->root, addr);

	if (!pmd_none(*pmd))
		pmd_clear(pmd);
}

pmd_t *smv_arch_own_pmd(struct smv_view *view, unsigned long addr)
{
	return own_pmd(&view->root, addr);
}

pte_t smv_arch_read_pte(struct mm_struct *mm, unsigned long addr)
{
	pte_t *entry = pte_offset_map(pmd_off(mm, addr), addr), pte = __pte(0);

	if (entry) {
		pte = ptep_get(entry);
		pte_unmap(entry);
	}
	return pte;
}

pte_t smv_arch_pte_mknexec(pte_t pte)
{
	return pte_mknexec(pte);
}
