/* SPDX-License-Identifier: GPL-2.0-only */
/* A pool's address space, its pages and its tag. heap.h divides it into blocks. */
#ifndef SHREDS_POOL_H
#define SHREDS_POOL_H

#include <linux/fs.h>
#include <linux/maple_tree.h>
#include <linux/mm.h>
#include <pinfold/shreds.h>

#include "arch.h"

/**
 * struct shred_extent - a run of whole slots, mapped by one sealed VMA
 * @node: In pool->extents, once its page tables exist and carry the pool's tag.
 * @pool: Its owner.
 * @vma: Stays as it is until the process ends.
 * @page_count: Its length, which is still needed once @vma is gone.
 * @tag: With keys, the one in its PTEs. Under pool->lock.
 * @pages: NULL where nothing was touched. Under pool->heap_lock.
 * @mapped: Set before a page's PTE exists, and cleared after it is gone, so a
 *	retag misses no page. Written under both of the pool's locks.
 */
struct shred_extent {
	struct list_head node;
	struct shred_pool *pool;
	struct vm_area_struct *vma;
	unsigned long page_count;
	int tag;
	struct page **pages;
	unsigned long *mapped;
};

#define for_each_slot(addr, extent) \
	for (unsigned long addr = (extent)->vma->vm_start; addr < (extent)->vma->vm_end; \
	     addr += SHREDS_SLOT_BYTES)

/**
 * struct shred_pool - memory that only its shreds can reach
 * @space: Its process.
 * @number: Unique in the process.
 * @library: The one that it belongs to, or NULL if it is the program's.
 * @name: Its number in the source code: @number, unless it has a @library.
 * @bound: Only bound sites enter it, and it holds no code.
 * @lock: Keeps the page tables in step with @domain.
 * @domain: Written under @lock and the locks of the old and the new domain.
 * @has_held: It has had a domain.
 * @twin: The one that maps it, or NULL. Under @lock.
 * @retags: Counts the changes of the page tables that TLBs must catch up with.
 * @flushed: A value of @retags that all TLBs have caught up with.
 * @flush: How they are to catch up with the last one.
 * @history: The policy's memory. The driver never reads it.
 * @extents: Only ever grows, under @lock and @heap_lock.
 * @mapped_pages: Bits set in all extents. Under @lock.
 * @idle_stacks: Under @lock.
 * @heap_lock: For @blocks and @arenas, and for mapping and wiping pages.
 * @blocks: What is allocated, by address.
 * @arenas: The address of each one that the library has asked for, or 0.
 */
struct shred_pool {
	struct shred_space *space;
	int number;
	struct shred_object *library;
	int name;
	bool bound;

	raw_spinlock_t lock;
	int domain;
	bool has_held;
	struct smv_root *twin;
	unsigned long retags;
	unsigned long flushed;
	enum pf_flush flush;
	struct pf_history history;
	struct list_head extents;
	unsigned long mapped_pages;
	struct list_head idle_stacks;

	struct mutex heap_lock;
	struct maple_tree blocks;
	unsigned long arenas[SHREDS_ARENAS];
} ____cacheline_aligned;

struct shred_pool *shred_pool_create(struct shred_space *space, int number);
/* Wipes every page. The pool's mappings must be gone. */
void shred_pool_destroy(struct shred_pool *pool);

/* NULL if @addr is not the pool's. */
struct shred_extent *shred_pool_extent(struct shred_pool *pool, unsigned long addr);

/* Give a page the pool's tag, which with keys it lacks for a moment after it is mapped. */
void shred_pool_tag_new_page(struct shred_extent *extent, unsigned long addr);

/*
 * Move to @domain in the page tables. The caller holds pool->lock. With twins this only
 * takes the pool out of its old one, and shred_pool_link() does the rest after the flush.
 * On x86 a walk cache could otherwise lead from the old twin to the PTEs' new key.
 */
void shred_pool_retag(struct shred_pool *pool, int domain, enum pf_flush flush);
void shred_pool_link(struct shred_pool *pool);

/* The pool that a miss is for, and those that are tagged ahead, each with a victim. */
#define SHREDS_MAX_FLUSHED	(2 * (1 + PF_MAX_AHEAD))
/* Stands for all of a process's. */
#define SHREDS_ANY_POOL		((struct shred_pool *)-1)
/*
 * Make TLBs forget all earlier tags of these pools, if they may have any. An entry may be
 * NULL or SHREDS_ANY_POOL. The context is as for shred_arch_flush_pages().
 */
void shred_pool_flush(struct shred_space *space, struct shred_pool *const *pools, int count);
u64 shred_pool_total_retags(void);

/* Add an extent of at least @bytes. The caller holds no lock. */
int shred_pool_grow(struct shred_pool *pool, struct file *device, size_t bytes);

/* Zero [@start, @end), and give its whole pages back. Under pool->heap_lock. */
void shred_pool_wipe(struct shred_pool *pool, unsigned long start, unsigned long end);

/* For the device's file operations, through which shred_pool_grow() maps. */
int shred_pool_mmap(struct file *device, struct vm_area_struct *vma);
unsigned long shred_pool_find_slots(unsigned long bytes);

#endif /* SHREDS_POOL_H */
