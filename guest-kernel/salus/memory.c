// SPDX-License-Identifier: GPL-2.0-only
/*
 * A compartment's pages. The creator could never write to any of them, so
 * nothing that was done to its memory before has any effect afterwards.
 */

#include <linux/mman.h>
#include <linux/pagewalk.h>
#include <linux/swap.h>

#include "salus.h"

/* vmsplice() holds a plain reference, which folio_maybe_dma_pinned() would miss. */
static int refuse_pinned(pte_t *entry, unsigned long addr, unsigned long next, struct mm_walk *walk)
{
	pte_t pte = ptep_get(entry);
	struct folio *folio = pte_present(pte) ? vm_normal_folio(walk->vma, addr, pte) : NULL;

	return folio && folio_ref_count(folio) > folio_expected_ref_count(folio) ? -EBUSY : 0;
}

/* Unmaps what the creator has there, if that is its own to give away. */
int salus_memory_vacate(struct mm_struct *mm, unsigned long start, unsigned long bytes)
{
	static const struct mm_walk_ops pins = {
		.pte_entry = refuse_pinned,
		.walk_lock = PGWALK_WRLOCK,
	};
	VMA_ITERATOR(vmi, mm, start);
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, start + bytes) {
		if (vma->smv_domain != SMV_ORDINARY)
			return -EEXIST;
		if (!vma_is_anonymous(vma))
			return -EACCES;
	}

	/* A page that waits for its place on an LRU list has a reference too. */
	lru_add_drain_all();
	return walk_page_range(mm, start, start + bytes, &pins, NULL) ?:
	       do_munmap(mm, start, bytes, NULL);
}

/* From *@next up to @end, which becomes the next. */
static int extend(struct smv_space *space, struct smv_domain *domain, unsigned long *next,
		  unsigned long end, unsigned long prot)
{
	unsigned long start = *next;

	*next = end;
	return start == end ? 0 : smv_domain_place(space->mm, domain, start, end - start, prot);
}

/* Padding is mapped too: a link covers a whole slot. */
int salus_memory_map(struct smv_space *space, struct salus_compartment *compartment)
{
	struct page **pages = compartment->code->pages;
	struct smv_domain *public = compartment->public, *private = compartment->private;
	const struct salus_shape *shape = &compartment->layout.shape;
	const unsigned long start = compartment->layout.start, rw = PROT_READ | PROT_WRITE;
	const unsigned long data = start + salus_private_offset(shape);
	unsigned long next = start, count = PFN_UP(shape->public_bytes);
	int err;

	err = extend(space, public, &next, start + PFN_PHYS(count), PROT_READ | PROT_EXEC) ?:
	      vm_insert_pages(vma_lookup(space->mm, start), start, pages, &count) ?:
	      extend(space, public, &next, data, PROT_NONE) ?:
	      extend(space, private, &next, data + shape->private_bytes, rw);

	for (int stack = shape->stack_count - 1; stack >= 0 && !err; stack--) {
		unsigned long top = salus_stack_top(compartment, stack);

		err = extend(space, private, &next, top - shape->stack_bytes, PROT_NONE) ?:
		      extend(space, private, &next, top, rw);
	}
	return err;
}
