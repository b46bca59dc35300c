// SPDX-License-Identifier: GPL-2.0-only

#include <linux/mm.h>
#include <linux/slab.h>
#include <pinfold/shreds.h>

#include "directory.h"

#define DIRECTORY_PAGES		(SHREDS_DIRECTORY_BYTES / PAGE_SIZE)
#define ENTRIES_IN_PAGE		(PAGE_SIZE / sizeof(struct shreds_listing))

static_assert(SHREDS_DIRECTORY_INDEX(U16_MAX) + SHREDS_DIRECTORY_PROBES <=
	      DIRECTORY_PAGES * ENTRIES_IN_PAGE);

/*
 * A directory's vm_private_data is an array of the kernel addresses of its pages.
 * The array and each page are made when first needed. This lock, which nests in
 * mmap_lock, is for all directories: each is written once for a pool.
 */
static DEFINE_MUTEX(directories_lock);

/* Returns NULL if there is no memory. */
static struct shreds_listing *directory_page(struct vm_area_struct *vma, unsigned long index)
{
	void **pages;

	lockdep_assert_held(&directories_lock);

	if (!vma->vm_private_data)
		vma->vm_private_data = kcalloc(DIRECTORY_PAGES, sizeof(*pages), GFP_KERNEL_ACCOUNT);
	pages = vma->vm_private_data;
	if (!pages)
		return NULL;
	if (!pages[index])
		pages[index] = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	return pages[index];
}

/* Anyone may read it. Having this method seals the mapping. */
static bool directory_admit(struct vm_area_struct *vma, unsigned long addr, enum fault_flag flags)
{
	return !(flags & (FAULT_FLAG_WRITE | FAULT_FLAG_INSTRUCTION));
}

static vm_fault_t directory_fault(struct vm_fault *vmf)
{
	void *page;

	scoped_guard(mutex, &directories_lock)
		page = directory_page(vmf->vma, PFN_DOWN(vmf->address - vmf->vma->vm_start));
	return page ? vmf_insert_pfn(vmf->vma, vmf->address, PHYS_PFN(__pa(page))) : VM_FAULT_OOM;
}

/* A child of fork() has no pools, so its copy starts empty. */
static void directory_open(struct vm_area_struct *vma)
{
	vma->vm_private_data = NULL;
}

static void directory_close(struct vm_area_struct *vma)
{
	void **pages = vma->vm_private_data;

	for (int i = 0; pages && i < DIRECTORY_PAGES; i++)
		free_page((unsigned long)pages[i]);
	kfree(pages);
}

static int directory_may_split(struct vm_area_struct *vma, unsigned long addr)
{
	return -EPERM;
}

static const struct vm_operations_struct directory_ops = {
	.admit = directory_admit,
	.fault = directory_fault,
	.open = directory_open,
	.close = directory_close,
	.may_split = directory_may_split,
};

int shred_directory_mmap(struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	if (vma->vm_end - vma->vm_start != SHREDS_DIRECTORY_BYTES)
		return -EINVAL;

	/* Raw PFNs keep /proc/pid/mem from writing to it. */
	vm_flags_mod(vma, VM_PFNMAP | VM_IO | VM_WIPEONFORK | VM_DONTDUMP | VM_DONTEXPAND,
		     VM_MAYWRITE);
	vma->vm_ops = &directory_ops;
	return 0;
}

static int add_listing(struct vm_area_struct *vma, u32 key, unsigned long heap)
{
	unsigned long first = SHREDS_DIRECTORY_INDEX(key);

	guard(mutex)(&directories_lock);
	for (unsigned long index = first; index < first + SHREDS_DIRECTORY_PROBES; index++) {
		struct shreds_listing *entry = directory_page(vma, index / ENTRIES_IN_PAGE);

		if (!entry)
			return -ENOMEM;
		entry += index % ENTRIES_IN_PAGE;
		if (!entry->key || entry->key == key) {
			/* A reader that sees the key first takes the pool for unlisted. */
			WRITE_ONCE(entry->heap, heap);
			WRITE_ONCE(entry->key, key);
			break;
		}
	}
	return 0;
}

int shred_directory_add(unsigned long addr, int number, unsigned long heap)
{
	struct vm_area_struct *vma;
	int err = -EINVAL;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, addr);
	if (vma && vma->vm_ops == &directory_ops)
		err = add_listing(vma, SHREDS_KEY(number), heap);
	mmap_read_unlock(current->mm);
	return err;
}
