// SPDX-License-Identifier: GPL-2.0-only

#include <linux/slab.h>

#include "pool.h"
#include "space.h"

static void release_space(struct isolation_mm *hook)
{
	struct shred_space *space = container_of(hook, struct shred_space, hook);
	struct shred_pool *pool;
	unsigned long number;

	irq_work_sync(&space->wake);
	xa_for_each(&space->pools, number, pool)
		shred_pool_destroy(pool);
	xa_destroy(&space->pools);
	space->mm->isolation = NULL;
	kfree(space);
}

static void wake_waiter(struct irq_work *work)
{
	wake_up(&container_of(work, struct shred_space, wake)->closed);
}

static struct shred_space *create_space(struct mm_struct *mm)
{
	struct shred_space *space = kzalloc(sizeof(*space), GFP_KERNEL);

	if (!space)
		return NULL;

	space->hook.release = release_space;
	space->mm = mm;
	xa_init(&space->pools);
	mutex_init(&space->turnstile);
	init_waitqueue_head(&space->closed);
	init_irq_work(&space->wake, wake_waiter);
	for (int domain = 0; domain < SHREDS_MAX_DOMAINS; domain++) {
		space->domains[domain].pool = PF_NO_POOL;
		raw_spin_lock_init(&space->locks[domain].lock);
	}
	return space;
}

struct shred_space *shred_space_of_current(void)
{
	struct mm_struct *mm = current->mm;

	if (!READ_ONCE(mm->isolation)) {
		struct shred_space *space = create_space(mm);

		if (!space)
			return NULL;
		if (cmpxchg(&mm->isolation, NULL, &space->hook))
			kfree(space);
	}
	return container_of(READ_ONCE(mm->isolation), struct shred_space, hook);
}

struct shred_pool *shred_space_pool(struct shred_space *space, int number)
{
	struct shred_pool *pool = xa_load(&space->pools, number);

	if (pool)
		return pool;

	pool = shred_pool_create(space, number);
	if (pool && xa_insert(&space->pools, number, pool, GFP_KERNEL)) {
		/* Either another thread was first, or the lookup fails too. */
		shred_pool_destroy(pool);
		pool = xa_load(&space->pools, number);
	}
	return pool;
}
