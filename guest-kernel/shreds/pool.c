// SPDX-License-Identifier: GPL-2.0-only

#include <linux/highmem.h>
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/smv_twins.h>
#include <pinfold/marker.h>

#include "decision.h"
#include "domain.h"
#include "heap.h"
#include "pool.h"
#include "space.h"
#include "thread.h"

static DEFINE_PER_CPU(unsigned long, retags);

struct shred_pool *shred_pool_create(struct shred_space *space, int number)
{
	struct shred_pool *pool = kzalloc(sizeof(*pool), GFP_KERNEL);

	if (!pool)
		return NULL;

	pool->space = space;
	pool->number = number;
	pool->domain = SHREDS_LOCK_DOMAIN;
	pool->history.domain = PF_NO_DOMAIN;
	raw_spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->extents);
	INIT_LIST_HEAD(&pool->idle_stacks);
	mutex_init(&pool->heap_lock);
	mt_init_flags(&pool->blocks, MT_FLAGS_ALLOC_RANGE);
	return pool;
}

static void discard_page(struct page *page)
{
	clear_highpage(page);
	__free_page(page);
}

static void free_extent(struct shred_extent *extent)
{
	kvfree(extent->pages);
	bitmap_free(extent->mapped);
	kfree(extent);
}

void shred_pool_destroy(struct shred_pool *pool)
{
	struct shred_extent *extent, *next;
	unsigned long index;

	list_for_each_entry_safe(extent, next, &pool->extents, node) {
		for_each_set_bit(index, extent->mapped, extent->page_count)
			discard_page(extent->pages[index]);
		free_extent(extent);
	}
	shred_heap_destroy(pool);
	kfree(pool);
}

struct shred_extent *shred_pool_extent(struct shred_pool *pool, unsigned long addr)
{
	struct shred_extent *extent;

	/* No lock is needed to read a list that only grows. */
	list_for_each_entry_lockless(extent, &pool->extents, node)
		if (extent->vma->vm_start <= addr && addr < extent->vma->vm_end)
			return extent;
	return NULL;
}

void shred_pool_tag_new_page(struct shred_extent *extent, unsigned long addr)
{
	guard(raw_spinlock_irqsave)(&extent->pool->lock);
	shred_arch_tag_new_page(extent, addr);
}

static void unlink_extent(struct shred_extent *extent, struct smv_root *twin)
{
	for_each_slot(addr, extent) {
		pmd_t *pmd = smv_twin_pmd(twin, addr);

		pmd_clear(pmd);
	}
}

void shred_pool_retag(struct shred_pool *pool, int domain, enum pf_flush flush)
{
	struct shred_extent *extent;

	__this_cpu_inc(retags);
	pinfold_mark(PINFOLD_MARK_COUNT(PINFOLD_RETAGS), NULL, 0);
	WRITE_ONCE(pool->domain, domain);
	WRITE_ONCE(pool->flush, flush);

	if (!shred_space_has_twins(pool->space)) {
		list_for_each_entry(extent, &pool->extents, node)
			shred_arch_tag_extent(extent, shred_space_tag(pool->space, domain));
	} else if (pool->twin) {
		list_for_each_entry(extent, &pool->extents, node)
			unlink_extent(extent, pool->twin);
		pool->twin = NULL;
	} else {
		return;
	}
	/* A flush that sees this count comes after the page tables' change. */
	smp_store_release(&pool->retags, pool->retags + 1);
}

/* The pool has a domain, and keeps it meanwhile. No TLB holds an entry that was absent. */
void shred_pool_link(struct shred_pool *pool)
{
	struct shred_domain *domain = &pool->space->domains[pool->domain];
	struct shred_extent *extent;

	if (!domain->twin)
		return;

	guard(raw_spinlock_irqsave)(&pool->lock);
	if (pool->twin)
		return;
	list_for_each_entry(extent, &pool->extents, node)
		shred_arch_link_extent(extent, domain->twin, domain->tag);
	pool->twin = domain->twin;
}

/* Whether TLBs may have an old tag. A flush that starts now covers the first @retags. */
static bool stale(struct shred_pool *pool, unsigned long *retags)
{
	/* Pairs with shred_pool_retag(). */
	*retags = smp_load_acquire(&pool->retags);
	/* Pairs with the release below, on another core. */
	return smp_load_acquire(&pool->flushed) != *retags;
}

/* If two race, the older count may be stored last. That costs one more flush. */
static void note_flushed(struct shred_pool *pool, unsigned long retags)
{
	/* Whoever sees this may open a domain. */
	smp_store_release(&pool->flushed, retags);
}

/* Returns true if that flushed the whole process. */
static bool flush_tlbs(struct shred_pool *pool)
{
	enum pf_flush flush = READ_ONCE(pool->flush);

	if (flush < PF_FLUSH_ASID && shred_arch_flush_pages(pool, flush == PF_FLUSH_AUTO))
		return false;
	if (flush == PF_FLUSH_ALL)
		shred_arch_flush_all();
	else
		shred_arch_flush_asid(pool->space);
	return true;
}

void shred_pool_flush(struct shred_space *space, struct shred_pool *const *pools, int count)
{
	unsigned long retags[SHREDS_MAX_FLUSHED] __uninitialized, are_stale = 0;
	bool whole = false;

	/* Counted before the first flush, which may serve for all. */
	for (int i = 0; i < count; i++) {
		if (pools[i] == SHREDS_ANY_POOL)
			whole = true;
		else if (pools[i] && stale(pools[i], &retags[i]))
			are_stale |= BIT(i);
	}
	if (whole)
		shred_arch_flush_asid(space);

	for (int i = 0; are_stale >> i; i++) {
		/* A pool may be in the list twice. */
		if (!(are_stale & BIT(i)) || READ_ONCE(pools[i]->flushed) == retags[i])
			continue;
		whole = whole || flush_tlbs(pools[i]);
		note_flushed(pools[i], retags[i]);
	}
}

u64 shred_pool_total_retags(void)
{
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(per_cpu(retags, cpu));
	return total;
}

static void set_page(struct shred_extent *extent, unsigned long index, struct page *page)
{
	struct shred_pool *pool = extent->pool;

	guard(raw_spinlock_irqsave)(&pool->lock);
	extent->pages[index] = page;
	__assign_bit(index, extent->mapped, page);
	WRITE_ONCE(pool->mapped_pages, pool->mapped_pages + (page ? 1 : -1));
	atomic64_add(page ? 1 : -1, &pool->space->mm->pinned_vm);
}

/* An extent that is not ready has no private data, and admits nobody. */
static bool extent_admit(struct vm_area_struct *vma, unsigned long addr, enum fault_flag flags)
{
	struct shred_extent *extent = READ_ONCE(vma->vm_private_data);
	struct shred_thread *thread = shred_thread_current();

	if (!extent || (shred_protects && (!thread || thread->pool != extent->pool)))
		return false;

	/*
	 * The futex code faults pages in without touching them, so it would never queue. And
	 * a pool that is not in the thread's twin gives a page fault, where a closed one would not.
	 */
	if (shred_protects && (!(flags & FAULT_FLAG_USER) || shred_space_has_twins(thread->space)) &&
	    shred_domain_open(thread))
		return false;

	/* A page becomes executable when it is first executed. On ARM that syncs the caches. */
	if (flags & FAULT_FLAG_INSTRUCTION) {
		/* READ_IMPLIES_EXEC may have overruled map_extent(). */
		if (!SHREDS_PRIVATE_CODE || extent->pool->bound)
			return false;

		guard(mutex)(&extent->pool->heap_lock);
		if (shred_heap_kind(extent->pool, addr) == SHRED_BLOCK_STACK)
			return false;
		zap_vma_ptes(vma, addr & PAGE_MASK, PAGE_SIZE);
	}
	return true;
}

static vm_fault_t extent_fault(struct vm_fault *vmf)
{
	struct shred_extent *extent = vmf->vma->vm_private_data;
	struct shred_pool *pool = extent->pool;
	unsigned long index = (vmf->address - vmf->vma->vm_start) >> PAGE_SHIFT;
	pgprot_t prot = shred_arch_page_prot(pool->space, vmf->flags & FAULT_FLAG_INSTRUCTION);
	vm_fault_t result;

	guard(mutex)(&pool->heap_lock);

	if (shred_heap_kind(pool, vmf->address) == SHRED_BLOCK_GUARD)
		return VM_FAULT_SIGSEGV;

	/* The page is on no LRU list, so it is never swapped, migrated or merged. */
	if (!extent->pages[index]) {
		struct page *page = alloc_page(GFP_HIGHUSER | __GFP_ACCOUNT | __GFP_ZERO);

		if (!page)
			return VM_FAULT_OOM;
		set_page(extent, index, page);
	}
	result = vmf_insert_pfn_prot(vmf->vma, vmf->address, page_to_pfn(extent->pages[index]),
				     prot);
	shred_pool_tag_new_page(extent, vmf->address);
	return result;
}

static int extent_may_split(struct vm_area_struct *vma, unsigned long addr)
{
	return -EPERM;
}

/* With no .access and raw PFNs, GUP, /proc/pid/mem and ptrace all fail. */
static const struct vm_operations_struct extent_ops = {
	.admit = extent_admit,
	.fault = extent_fault,
	.may_split = extent_may_split,
};

int shred_pool_mmap(struct file *device, struct vm_area_struct *vma)
{
	struct shred_space *space = shred_space_current();

	if (!space || READ_ONCE(space->grower) != current)
		return -EPERM;

	vm_flags_set(vma, VM_PFNMAP | VM_IO | VM_DONTCOPY | VM_DONTDUMP | VM_DONTEXPAND);
	vma->vm_ops = &extent_ops;
	if (shred_space_has_twins(space))
		vma->smv_domain = SMV_TWIN_SLOTS;
	space->growing->vma = vma;
	return 0;
}

unsigned long shred_pool_find_slots(unsigned long bytes)
{
	unsigned long padded = bytes + SHREDS_SLOT_BYTES - PAGE_SIZE;
	struct shred_space *space = shred_space_current();
	unsigned long addr;

	if (space && shred_space_has_twins(space))
		return smv_find_slots(current->mm, ALIGN(bytes, SHREDS_SLOT_BYTES));
	addr = mm_get_unmapped_area(current->mm, NULL, 0, padded, 0, 0);
	return IS_ERR_VALUE(addr) ? addr : ALIGN(addr, SHREDS_SLOT_BYTES);
}

static int leave_pte(pte_t *pte, unsigned long addr, void *data)
{
	return 0;
}

/* A page table made later, by a fault, would be tagged as ordinary memory. */
static int make_page_tables(struct shred_extent *extent)
{
	struct shred_space *space = extent->pool->space;
	int err = 0;

	mmap_read_lock(space->mm);
	for_each_slot(addr, extent) {
		err = err ?: apply_to_page_range(space->mm, addr, PAGE_SIZE, leave_pte, NULL);
		if (shred_space_has_twins(space))
			err = err ?: smv_twins_add_slot(space->mm, addr);
	}
	mmap_read_unlock(space->mm);
	return err;
}

static int map_extent(struct shred_extent *extent, struct file *device)
{
	struct shred_space *space = extent->pool->space;
	bool executable = SHREDS_PRIVATE_CODE && !extent->pool->bound;
	unsigned long addr;

	mutex_lock(&space->growth);
	space->growing = extent;
	WRITE_ONCE(space->grower, current);
	addr = vm_mmap(device, 0, extent->page_count * PAGE_SIZE,
		       PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0), MAP_SHARED, 0);
	WRITE_ONCE(space->grower, NULL);
	mutex_unlock(&space->growth);

	return IS_ERR_VALUE(addr) ? (int)addr : make_page_tables(extent);
}

/* Under pool->lock. With twins, the mm's own table is for threads that have nothing open. */
static void tag_new_extent(struct shred_extent *extent)
{
	struct shred_pool *pool = extent->pool;
	struct shred_space *space = pool->space;
	int tag = shred_space_tag(space, pool->domain);

	shred_arch_tag_extent(extent, shred_space_has_twins(space) ? space->tags[0] : tag);
	if (pool->twin)
		shred_arch_link_extent(extent, pool->twin, tag);
}

int shred_pool_grow(struct shred_pool *pool, struct file *device, size_t bytes)
{
	struct shred_extent *extent = kzalloc(sizeof(*extent), GFP_KERNEL);
	int err;

	if (!extent)
		return -ENOMEM;

	extent->pool = pool;
	extent->page_count = ALIGN(bytes, SHREDS_SLOT_BYTES) / PAGE_SIZE;
	extent->pages = kvcalloc(extent->page_count, sizeof(*extent->pages), GFP_KERNEL);
	extent->mapped = bitmap_zalloc(extent->page_count, GFP_KERNEL);
	err = extent->pages && extent->mapped ? map_extent(extent, device) : -ENOMEM;
	if (err) {
		/* A VMA that was mapped stays, sealed, and admits nobody. */
		free_extent(extent);
		return err;
	}

	guard(mutex)(&pool->heap_lock);
	scoped_guard(raw_spinlock_irqsave, &pool->lock) {
		list_add_tail_rcu(&extent->node, &pool->extents);
		tag_new_extent(extent);
	}
	shred_arch_flush_extent(extent);
	/* Faults are admitted only now that the tag is in place. */
	smp_store_release(&extent->vma->vm_private_data, extent);
	return 0;
}

static void wipe_extent(struct shred_extent *extent, unsigned long start, unsigned long end)
{
	unsigned long base = extent->vma->vm_start;
	unsigned long whole_start = PAGE_ALIGN(start), whole_end = PAGE_ALIGN_DOWN(end);
	unsigned long index = PFN_DOWN(start - base);

	if (find_next_bit(extent->mapped, PFN_UP(end - base), index) == PFN_UP(end - base))
		return;
	if (whole_start < whole_end)
		zap_vma_ptes(extent->vma, whole_start, whole_end - whole_start);

	for_each_set_bit_from(index, extent->mapped, PFN_UP(end - base)) {
		struct page *page = extent->pages[index];
		unsigned long at = base + index * PAGE_SIZE;
		unsigned long from = max(at, start), to = min(at + PAGE_SIZE, end);

		if (to - from == PAGE_SIZE) {
			set_page(extent, index, NULL);
			discard_page(page);
		} else {
			memzero_page(page, from - at, to - from);
		}
	}
}

void shred_pool_wipe(struct shred_pool *pool, unsigned long start, unsigned long end)
{
	struct shred_extent *extent;

	lockdep_assert_held(&pool->heap_lock);

	list_for_each_entry(extent, &pool->extents, node)
		if (range_in_vma(extent->vma, start, end))
			wipe_extent(extent, start, end);
}
