// SPDX-License-Identifier: GPL-2.0-only
/* See <linux/smv_twins.h>. A twin is a view that has no space, and so no rights or shadows. */

#include <linux/export.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "arch.h"

struct smv_twins {
	int count;
	struct smv_view views[];
};

#define for_each_twin(twin, twins) \
	for (struct smv_view *twin = (twins)->views; twin < (twins)->views + (twins)->count; twin++)

static void free_twins(struct smv_twins *twins)
{
	for_each_twin(twin, twins) {
		smv_unload(twin);
		smv_tables_free(twin);
	}
	kfree(twins);
}

int smv_twins_create(struct mm_struct *mm, int count)
{
	struct smv_twins *twins;

	mmap_assert_write_locked(mm);
	if (mm->smv_twins)
		return 0;
	if (smv_overlaps_own_arena(0, TASK_SIZE_MAX) &&
	    find_vma_intersection(mm, SMV_ARENA_START, SMV_ARENA_END))
		return -EEXIST;
	twins = kzalloc(struct_size(twins, views, count), GFP_KERNEL_ACCOUNT);
	if (!twins)
		return -ENOMEM;

	twins->count = count;
	for_each_twin(twin, twins)
		smv_tables_init(twin, mm);
	for_each_twin(twin, twins) {
		if (smv_tables_prepare(twin)) {
			free_twins(twins);
			return -ENOMEM;
		}
	}
	/* For __smv_twins_table_freed(), and for flushes, which take no lock. */
	smp_store_release(&mm->smv_twins, twins);
	/* If a core has just flushed the mm's ASID alone, its change precedes any twin's walk. */
	kick_all_cpus_sync();
	return 0;
}
EXPORT_SYMBOL_GPL(smv_twins_create);

void __smv_twins_exit_mm(struct mm_struct *mm)
{
	free_twins(mm->smv_twins);
	WRITE_ONCE(mm->smv_twins, NULL);
}

struct smv_root *smv_twin(struct mm_struct *mm, int number)
{
	return &mm->smv_twins->views[number].root;
}
EXPORT_SYMBOL_GPL(smv_twin);

int smv_twins_add_slot(struct mm_struct *mm, unsigned long addr)
{
	for_each_twin(twin, mm->smv_twins) {
		guard(mutex)(&twin->lock);
		if (!smv_arch_own_pmd(twin, addr))
			return -ENOMEM;
		/* The table may have mapped ordinary memory before. */
		smv_arch_unlink(twin, addr);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(smv_twins_add_slot);

void smv_twin_load(struct smv_root *root)
{
	current->smv_root = root;
	smv_arch_switch();
}
EXPORT_SYMBOL_GPL(smv_twin_load);

vm_fault_t __smv_twin_fill(struct vm_area_struct *vma, unsigned long addr)
{
	struct smv_view *twin = smv_view_of(current->smv_root);

	if (vma->vm_mm != twin->root.mm || vma->smv_domain == SMV_TWIN_SLOTS)
		return 0;
	/* It has grown into the arena, or all the rest of the address space is taken. */
	if (smv_overlaps_own_arena(addr, 1))
		return VM_FAULT_SIGBUS;
	if (smv_arch_is_linked(twin, vma, addr))
		return 0;

	guard(mutex)(&twin->lock);
	smv_arch_link(twin, addr, SMV_ACCESS);
	return 0;
}

/* As __smv_table_freed(). */
void __smv_twins_table_freed(struct mm_struct *mm, unsigned long addr, unsigned int shift)
{
	if (shift != smv_arch_link_shift(addr))
		return;

	for_each_twin(twin, mm->smv_twins) {
		guard(mutex)(&twin->lock);
		smv_arch_unlink(twin, addr);
	}
}
