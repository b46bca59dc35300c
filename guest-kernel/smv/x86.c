// SPDX-License-Identifier: GPL-2.0-only
/*
 * x86-64. Outside the arena a link is a top-level entry. Inside, the view has
 * tables of its own down to the PMD, whose RW and NX bits give the rights.
 *
 * A view has its own ctx_id, and so its own PCID, but shares the mm's tlb_gen.
 * A flush acts on the PCID that is loaded, and the others catch up when they
 * next are.
 */

#include <linux/mm.h>
#include <linux/mmu_context.h>
#include <linux/pgalloc.h>

#include <asm/tlbflush.h>

#include "arch.h"

static_assert(SMV_ARENA_END - SMV_ARENA_START == 1UL << 39);

static bool in_arena(unsigned long addr)
{
	return addr >= SMV_ARENA_START && addr < SMV_ARENA_END;
}

static p4d_t *top_entry(pgd_t *pgd, unsigned long addr)
{
	return p4d_offset(pgd_offset_pgd(pgd, addr), addr);
}

static pmd_t *find_pmd(pgd_t *pgd, unsigned long addr)
{
	p4d_t *p4d = top_entry(pgd, addr);

	if (p4d_none(p4dp_get(p4d)) || pud_none(pudp_get(pud_offset(p4d, addr))))
		return NULL;
	return pmd_offset(pud_offset(p4d, addr), addr);
}

/* On pgd_list, it gets each top-level entry that the kernel adds later. */
int smv_arch_root_alloc(struct smv_root *root)
{
	pgd_t *pgd = (pgd_t *)get_zeroed_page(GFP_KERNEL_ACCOUNT);

	if (!pgd)
		return -ENOMEM;

	root->pgd = pgd;
	root->context.ctx_id = atomic64_inc_return(&last_mm_ctx_id);
	virt_to_ptdesc(pgd)->pt_mm = root->mm;

	guard(spinlock)(&pgd_lock);
	clone_pgd_range(pgd + KERNEL_PGD_BOUNDARY, swapper_pg_dir + KERNEL_PGD_BOUNDARY,
			KERNEL_PGD_PTRS);
	list_add(&virt_to_ptdesc(pgd)->pt_list, &pgd_list);
	return 0;
}

void smv_arch_root_free(struct smv_root *root)
{
	scoped_guard(spinlock, &pgd_lock)
		list_del(&virt_to_ptdesc(root->pgd)->pt_list);
	free_page((unsigned long)root->pgd);
}

void smv_arch_switch(void)
{
	switch_mm_irqs_off(NULL, current->mm, current);
}

void smv_arch_unload(void)
{
	leave_mm();
}

pgprot_t smv_arch_domain_prot(vm_flags_t flags)
{
	return vm_get_page_prot(flags);
}

unsigned int smv_arch_link_shift(unsigned long addr)
{
	return in_arena(addr) ? PMD_SHIFT : PGDIR_SHIFT;
}

/* Nothing stops a program from mapping ordinary memory in the arena. That gets shadows. */
bool smv_arch_can_link(struct smv_view *view, struct vm_area_struct *vma, unsigned long addr,
		       unsigned int access, bool fetch)
{
	return vma->smv_domain != SMV_ORDINARY || (access == SMV_ACCESS && !in_arena(addr));
}

bool smv_arch_is_linked(struct smv_view *view, struct vm_area_struct *vma, unsigned long addr)
{
	pmd_t *pmd;

	if (vma->smv_domain == SMV_ORDINARY)
		return p4d_same(p4dp_get(top_entry(view->root.pgd, addr)),
				p4dp_get(top_entry(vma->vm_mm->pgd, addr)));

	pmd = find_pmd(view->root.pgd, addr);
	return pmd && pmd_pfn(pmdp_get(pmd)) == pmd_pfn(pmdp_get(pmd_off(vma->vm_mm, addr)));
}

pmd_t *smv_arch_own_pmd(struct smv_view *view, unsigned long addr)
{
	p4d_t *p4d = top_entry(view->root.pgd, addr);
	pud_t *puds = smv_table_get(view, SMV_ARCH_KEYS + pgd_index(addr));
	pmd_t *pmds = smv_table_get(view, 2 * SMV_ARCH_KEYS + (addr >> PUD_SHIFT));

	if (!puds || !pmds)
		return NULL;
	if (pud_none(puds[pud_index(addr)]))
		pud_populate(view->root.mm, &puds[pud_index(addr)], pmds);
	if (p4d_none(*p4d))
		p4d_populate(view->root.mm, p4d, puds);
	return pmds + pmd_index(addr);
}

int smv_arch_link(struct smv_view *view, unsigned long addr, unsigned int access)
{
	struct mm_struct *mm = view->root.mm;
	bool replaced;
	pmd_t *pmd, link;

	if (!in_arena(addr)) {
		set_p4d(top_entry(view->root.pgd, addr), p4dp_get(top_entry(mm->pgd, addr)));
		return 0;
	}

	pmd = smv_arch_own_pmd(view, addr);
	if (!pmd)
		return -ENOMEM;
	link = pmdp_get(pmd_off(mm, addr));
	if (!(access & SMV_WRITE))
		link = pmd_clear_flags(link, _PAGE_RW);
	if (!(access & SMV_EXECUTE))
		link = pmd_set_flags(link, _PAGE_NX);
	replaced = !pmd_none(*pmd);
	set_pmd(pmd, link);
	return replaced;
}

void smv_arch_unlink(struct smv_view *view, unsigned long addr)
{
	pmd_t *pmd;

	if (!in_arena(addr)) {
		p4d_clear(top_entry(view->root.pgd, addr));
		return;
	}
	pmd = find_pmd(view->root.pgd, addr);
	if (pmd)
		pmd_clear(pmd);
}

pte_t smv_arch_read_pte(struct mm_struct *mm, unsigned long addr)
{
	unsigned int level;
	pte_t *entry = lookup_address_in_pgd(pgd_offset(mm, addr), addr, &level);
	pte_t pte = entry ? ptep_get(entry) : __pte(0);
	unsigned long pages = page_level_size(level) >> PAGE_SHIFT;

	if (level == PG_LEVEL_4K || !pte_present(pte))
		return pte;
	return pfn_pte(ALIGN_DOWN(pte_pfn(pte), pages) + (PHYS_PFN(addr) & (pages - 1)),
		       __pgprot(pte_flags(pte) & ~_PAGE_PSE));
}

pte_t smv_arch_pte_mknexec(pte_t pte)
{
	return pte_set_flags(pte, _PAGE_NX);
}
