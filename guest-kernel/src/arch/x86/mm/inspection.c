// SPDX-License-Identifier: GPL-2.0-only
/* Decides whether a page may be executed. See <asm/inspection.h>. */

#define pr_fmt(fmt) "shreds: " fmt

#include <linux/export.h>
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/hugetlb.h>
#include <linux/isolation.h>
#include <linux/mount.h>
#include <linux/slab.h>
#include <linux/userfaultfd_k.h>
#include <linux/xarray.h>

#include <asm/inspection.h>
#include <asm/tlb.h>

#define REACH	(RIGHTS_WRITE_BYTES - 1)

/* An objection that Linux makes too. */
static const char NOT_CODE[] = "it is not executable";

/**
 * struct inspection - under the mmap write lock
 * @files: Each one from which code has run, by its inode's address. None can be written.
 * @window: A page's bytes, between those of its neighbours that an instruction could span.
 */
struct inspection {
	struct xarray files;
	u8 window[REACH + PAGE_SIZE + REACH];
};

static void set_inspected(struct vm_area_struct *vma, bool inspected)
{
	struct mmu_gather tlb;

	vm_flags_mod(vma, inspected ? VM_INSPECTED : 0, inspected ? 0 : VM_INSPECTED);
	if (!(vma->vm_flags & VM_EXEC))
		return;
	vma_set_page_prot(vma);
	tlb_gather_mmu(&tlb, vma->vm_mm);
	change_protection(&tlb, vma, vma->vm_start, vma->vm_end, 0);
	tlb_finish_mmu(&tlb);
}

int inspection_start(struct mm_struct *mm)
{
	struct vm_area_struct *vma;

	VMA_ITERATOR(vmi, mm, 0);

	if (mm->context.inspection)
		return 0;
	mm->context.inspection = kmalloc(sizeof(struct inspection), GFP_KERNEL_ACCOUNT);
	if (!mm->context.inspection)
		return -ENOMEM;

	xa_init(&mm->context.inspection->files);
	mm->def_flags |= VM_INSPECTED;
	for_each_vma(vmi, vma)
		set_inspected(vma, true);
	return 0;
}
EXPORT_SYMBOL_GPL(inspection_start);

void __inspection_end(struct mm_struct *mm)
{
	struct inspection *inspection = mm->context.inspection;
	unsigned long inode;
	struct file *file;

	xa_for_each(&inspection->files, inode, file) {
		allow_write_access(file);
		fput(file);
	}
	xa_destroy(&inspection->files);
	kfree(inspection);
	mm->context.inspection = NULL;
}

void __inspection_forget(struct mm_struct *mm)
{
	struct vm_area_struct *vma;

	VMA_ITERATOR(vmi, mm, 0);

	for_each_vma(vmi, vma)
		set_inspected(vma, false);
}

static bool hold_file(struct inspection *inspection, struct file *file)
{
	unsigned long inode = (unsigned long)file_inode(file);

	if (xa_load(&inspection->files, inode))
		return true;
	/* A memfd's first descriptor can write, whatever is denied. */
	if (!S_ISREG(file_inode(file)->i_mode) || file->f_path.mnt->mnt_flags & MNT_INTERNAL ||
	    deny_write_access(file))
		return false;
	if (xa_insert(&inspection->files, inode, file, GFP_KERNEL_ACCOUNT)) {
		allow_write_access(file);
		return false;
	}
	get_file(file);
	return true;
}

/* Why the VMA's contents could change behind an inspection, or NULL. */
static const char *why_unstable(struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_WRITE)
		return "it is writable";
	if (vma->vm_flags & (VM_MAYSHARE | VM_PFNMAP | VM_MIXEDMAP | VM_IO | VM_HUGETLB))
		return "it is not private, ordinary memory";
	if (vma->vm_file && !vma_is_anonymous(vma) &&
	    !hold_file(vma->vm_mm->context.inspection, vma->vm_file))
		return "its file can be written";
	return NULL;
}

/* The locked PTE of a page that is present, or NULL. Splits a huge page. */
static pte_t *lock_present_pte(struct vm_area_struct *vma, unsigned long addr, spinlock_t **lock)
{
	pte_t *pte;

	/* Or a fault could bring another huge page. */
	vma_start_write(vma);
	split_huge_pmd_address(vma, addr, false, NULL);
	pte = get_locked_pte(vma->vm_mm, addr, lock);
	if (!pte || pte_present(ptep_get(pte)))
		return pte;
	pte_unmap_unlock(pte, *lock);
	return NULL;
}

/* A neighbour that is absent or holds no code gives zeros. It is inspected before it runs. */
static void read_neighbour(struct mm_struct *mm, unsigned long addr, u8 *into)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);
	spinlock_t *lock;
	pte_t *pte;

	memset(into, 0, REACH);
	if (!vma || !(vma->vm_flags & VM_EXEC) ||
	    vma->vm_flags & (VM_PFNMAP | VM_MIXEDMAP | VM_IO | VM_HUGETLB))
		return;
	pte = lock_present_pte(vma, addr, &lock);
	if (!pte)
		return;
	memcpy_from_page(into, pte_page(ptep_get(pte)), offset_in_page(addr), REACH);
	pte_unmap_unlock(pte, lock);
}

/* A small folio counts pins and mappings together, and libc's have many of the latter. */
static bool may_be_pinned(struct folio *folio)
{
	return folio_maybe_dma_pinned(folio) &&
	       (folio_test_large(folio) ||
		folio_ref_count(folio) - folio_mapcount(folio) >= GUP_PIN_COUNTING_BIAS);
}

/* Returns an objection, and then *@found is the address of a rights write, or is left as it was. */
static const char *inspect(struct vm_area_struct *vma, unsigned long page, unsigned long *found)
{
	struct inspection *inspection = vma->vm_mm->context.inspection;
	const char *objection = why_unstable(vma);
	u8 *window = inspection->window;
	spinlock_t *lock;
	pte_t *pte, entry;
	int offset;

	if (objection)
		return objection;
	read_neighbour(vma->vm_mm, page - REACH, window);
	read_neighbour(vma->vm_mm, page + PAGE_SIZE, window + REACH + PAGE_SIZE);
	/* Reclaim may have taken a neighbour away, and put off the flush. */
	if (atomic_read(&vma->vm_mm->tlb_flush_batched))
		flush_tlb_mm(vma->vm_mm);
	/* If it has gone, the next fault brings it back. */
	pte = lock_present_pte(vma, page, &lock);
	if (!pte)
		return NULL;

	entry = ptep_get(pte);
	/* Before it is read, for whoever pinned it while it was writable may write to it yet. */
	if (!is_zero_pfn(pte_pfn(entry)) && may_be_pinned(page_folio(pte_page(entry))))
		objection = "it is pinned";
	memcpy_from_page(window + REACH, pte_page(entry), 0, PAGE_SIZE);
	offset = rights_write_find(window, sizeof(inspection->window));
	if (offset >= 0) {
		*found = page - REACH + offset;
		objection = "its bytes spell WRPKRU or XRSTOR";
	}
	/* A TLB that still forbids the fetch loses that entry at the fault. */
	if (!objection)
		clear_bit(_PAGE_BIT_NX, (unsigned long *)&pte->pte);
	pte_unmap_unlock(pte, lock);
	return objection;
}

/* Makes a private copy of the page, as a debugger's write would, and changes a byte of that. */
static bool change_byte(struct mm_struct *mm, unsigned long addr, u8 value)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);
	struct page *page;
	vm_flags_t flags;
	long got;

	if (!vma || !vma->vm_file || why_unstable(vma))
		return false;
	/* So far it is as its file is. Once sealed, it differs by these changes alone. */
	if (!vma->anon_vma && !userfaultfd_armed(vma))
		vm_flags_mod(vma, VM_ISOLATED_CODE, VM_MAYWRITE);

	flags = vma->vm_flags;
	vm_flags_mod(vma, VM_MAYWRITE, VM_INSPECTED);
	got = get_user_pages(addr, 1, FOLL_WRITE | FOLL_FORCE, &page);
	vm_flags_reset(vma, flags);
	if (got != 1)
		return false;

	WRITE_ONCE(((u8 *)page_address(page))[offset_in_page(addr)], value);
	set_page_dirty_lock(page);
	put_page(page);
	return true;
}

/* As inspect(), but disarms the rights write at *@found if @change is for that. */
static const char *inspect_or_change(struct mm_struct *mm, unsigned long addr, unsigned long *found,
				     const struct code_change *change)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);
	const char *objection;

	*found = 0;
	if (!vma || !(vma->vm_flags & VM_EXEC) || !(vma->vm_flags & VM_INSPECTED))
		return NOT_CODE;
	objection = inspect(vma, addr & PAGE_MASK, found);
	if (!*found || change->addr != *found + 1)
		return objection;

	/*
	 * A neighbour may be executable already. No byte that is written here can start a rights
	 * write, and none can be the second of one, since the first written is not 0F.
	 */
	WRITE_ONCE(mm->context.has_disarmed_code, true);
	if (change_byte(mm, change->addr, change->bytes[0]) &&
	    change_byte(mm, change->addr + 1, change->bytes[1]))
		return NULL;
	return objection;
}

bool __inspection_takes_fetch(unsigned long addr)
{
	struct mm_struct *mm = current->mm;
	struct code_change change = {};
	const char *objection;
	unsigned long found;

	/* Decoding reads the process's memory, so it cannot hold the lock. */
	do {
		mmap_write_lock(mm);
		objection = inspect_or_change(mm, addr, &found, &change);
		mmap_write_unlock(mm);
	} while (objection && found && change.addr != found + 1 &&
		 rights_write_disarm(found, function_start(found), &change));

	if (objection && objection != NOT_CODE)
		pr_notice_ratelimited("%s may not run the code at %#lx, since %s\n", current->comm,
				      found ?: addr, objection);
	return !objection;
}
