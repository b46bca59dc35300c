// SPDX-License-Identifier: GPL-2.0-only

#include <linux/slab.h>
#include <pinfold/shreds.h>

#include "heap.h"
#include "pool.h"

/* The first gap that fits, or 0. A block never spans two extents. */
static unsigned long find_gap(struct shred_pool *pool, size_t bytes, size_t align)
{
	/* Every gap starts at a multiple of SHREDS_ALIGN. */
	size_t padded = bytes + align - SHREDS_ALIGN;
	struct shred_extent *extent;

	guard(rcu)();
	list_for_each_entry(extent, &pool->extents, node) {
		MA_STATE(mas, &pool->blocks, 0, 0);

		if (!mas_empty_area(&mas, extent->vma->vm_start, extent->vma->vm_end - 1, padded))
			return ALIGN(mas.index, align);
	}
	return 0;
}

/* Find and clear a gap, growing the pool until there is one. Drops heap_lock to grow. */
static unsigned long make_gap(struct shred_pool *pool, struct file *device, size_t bytes,
			      size_t align)
{
	unsigned long addr;

	while (!(addr = find_gap(pool, bytes, align))) {
		int err;

		mutex_unlock(&pool->heap_lock);
		err = shred_pool_grow(pool, device, bytes + align - SHREDS_ALIGN);
		mutex_lock(&pool->heap_lock);
		if (err)
			return err;
	}
	/* A shred may have strayed into free memory, and left pages mapped there. */
	shred_pool_wipe(pool, addr, addr + bytes);
	return addr;
}

static int record(struct shred_pool *pool, unsigned long addr, size_t bytes,
		  enum shred_block_kind kind)
{
	return mtree_insert_range(&pool->blocks, addr, addr + bytes - 1, xa_mk_value(kind),
				  GFP_KERNEL);
}

enum shred_block_kind shred_heap_kind(struct shred_pool *pool, unsigned long addr)
{
	void *entry = mtree_load(&pool->blocks, addr);

	return entry ? xa_to_value(entry) : SHRED_BLOCK_FREE;
}

unsigned long shred_heap_alloc(struct shred_pool *pool, struct file *device, u64 bytes)
{
	unsigned long addr;

	/* Pages come when they are touched, and are never swapped. */
	if (bytes > (u64)totalram_pages() * PAGE_SIZE)
		return -ENOMEM;
	bytes = ALIGN(bytes ?: 1, SHREDS_ALIGN);

	guard(mutex)(&pool->heap_lock);
	addr = make_gap(pool, device, bytes, bytes < PAGE_SIZE ? SHREDS_ALIGN : PAGE_SIZE);
	if (IS_ERR_VALUE(addr))
		return addr;
	return record(pool, addr, bytes, SHRED_BLOCK_DATA) ?: addr;
}

unsigned long shred_heap_arena(struct shred_pool *pool, struct file *device, unsigned long index)
{
	unsigned long addr;
	int err;

	if (index >= SHREDS_ARENAS || SHREDS_ARENA_BYTES(index) / PAGE_SIZE > totalram_pages())
		return -ENOMEM;

	guard(mutex)(&pool->heap_lock);
	if (pool->arenas[index])
		return pool->arenas[index];
	addr = make_gap(pool, device, SHREDS_ARENA_BYTES(index), PAGE_SIZE);
	/* Another thread may have made it while the pool grew. */
	if (IS_ERR_VALUE(addr) || pool->arenas[index])
		return pool->arenas[index] ?: addr;

	err = record(pool, addr, SHREDS_ARENA_BYTES(index), SHRED_BLOCK_ARENA);
	if (err)
		return err;
	pool->arenas[index] = addr;
	return addr;
}

int shred_heap_free(struct shred_pool *pool, unsigned long addr)
{
	MA_STATE(mas, &pool->blocks, addr, addr);

	guard(mutex)(&pool->heap_lock);
	scoped_guard(rcu)
		if (mas_walk(&mas) != xa_mk_value(SHRED_BLOCK_DATA) || mas.index != addr)
			return -EINVAL;

	shred_pool_wipe(pool, addr, mas.last + 1);
	mtree_erase(&pool->blocks, addr);
	return 0;
}

/* Returns the new stack's top, or a negative errno. */
static unsigned long carve_stack(struct shred_pool *pool, struct file *device)
{
	/* The S-compiler's code finds a stack's ends by masking its pointer. */
	size_t guard_bytes = pool->bound ? SHREDS_STACK_BYTES : SHREDS_GUARD_BYTES;
	size_t bytes = guard_bytes + SHREDS_STACK_BYTES;
	unsigned long addr;
	int err;

	guard(mutex)(&pool->heap_lock);
	addr = make_gap(pool, device, bytes, pool->bound ? bytes : PAGE_SIZE);
	if (IS_ERR_VALUE(addr))
		return addr;

	err = record(pool, addr, guard_bytes, SHRED_BLOCK_GUARD);
	if (err)
		return err;
	err = record(pool, addr + guard_bytes, SHREDS_STACK_BYTES, SHRED_BLOCK_STACK);
	if (err) {
		mtree_erase(&pool->blocks, addr);
		return err;
	}
	return addr + bytes;
}

struct shred_stack *shred_heap_get_idle_stack(struct shred_pool *pool)
{
	struct shred_stack *stack;

	guard(raw_spinlock_irqsave)(&pool->lock);
	stack = list_first_entry_or_null(&pool->idle_stacks, struct shred_stack, node);
	if (stack)
		list_del(&stack->node);
	return stack;
}

struct shred_stack *shred_heap_get_stack(struct shred_pool *pool, struct file *device)
{
	struct shred_stack *stack = shred_heap_get_idle_stack(pool);
	unsigned long top;

	if (stack)
		return stack;
	stack = kmalloc(sizeof(*stack), GFP_KERNEL);
	if (!stack)
		return ERR_PTR(-ENOMEM);
	top = carve_stack(pool, device);
	if (IS_ERR_VALUE(top)) {
		kfree(stack);
		return ERR_PTR(top);
	}
	stack->top = top;
	return stack;
}

/* What is left on it stays in the pool, where only the pool's shreds can read it. */
void shred_heap_put_stack(struct shred_pool *pool, struct shred_stack *stack)
{
	guard(raw_spinlock_irqsave)(&pool->lock);
	list_add(&stack->node, &pool->idle_stacks);
}

void shred_heap_destroy(struct shred_pool *pool)
{
	struct shred_stack *stack, *next;

	list_for_each_entry_safe(stack, next, &pool->idle_stacks, node)
		kfree(stack);
	mtree_destroy(&pool->blocks);
}
