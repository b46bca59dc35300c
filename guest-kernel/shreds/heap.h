/* SPDX-License-Identifier: GPL-2.0-only */
/* Large blocks, arenas and stacks in a pool. Their records are in the kernel. */
#ifndef SHREDS_HEAP_H
#define SHREDS_HEAP_H

#include <linux/list.h>

struct file;
struct shred_pool;

enum shred_block_kind {
	SHRED_BLOCK_FREE,
	SHRED_BLOCK_DATA,
	SHRED_BLOCK_ARENA,
	SHRED_BLOCK_STACK,
	SHRED_BLOCK_GUARD,
};

/* SHREDS_STACK_BYTES below @top, above a guard. @node is in pool->idle_stacks. */
struct shred_stack {
	struct list_head node;
	unsigned long top;
};

/* Returns an address, or a negative errno. */
unsigned long shred_heap_alloc(struct shred_pool *pool, struct file *device, u64 bytes);
int shred_heap_free(struct shred_pool *pool, unsigned long addr);
/* Returns the address of that arena, which is made if need be; or a negative errno. */
unsigned long shred_heap_arena(struct shred_pool *pool, struct file *device, unsigned long index);
enum shred_block_kind shred_heap_kind(struct shred_pool *pool, unsigned long addr);

/* Borrow a stack that no other thread is on. Returns an ERR_PTR on failure. */
struct shred_stack *shred_heap_get_stack(struct shred_pool *pool, struct file *device);
/* Likewise, but in any context, and NULL if there is none to spare. */
struct shred_stack *shred_heap_get_idle_stack(struct shred_pool *pool);
void shred_heap_put_stack(struct shred_pool *pool, struct shred_stack *stack);

void shred_heap_destroy(struct shred_pool *pool);

#endif /* SHREDS_HEAP_H */
