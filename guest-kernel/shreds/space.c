// SPDX-License-Identifier: GPL-2.0-only

#include <linux/file.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/smv_twins.h>
#include <linux/string_helpers.h>

#include "decision.h"
#include "domain.h"
#include "guard.h"
#include "object.h"
#include "pool.h"
#include "site.h"
#include "space.h"
#include "trace.h"

int shred_address_spaces __ro_after_init = 1;

static int fewest_domains;
module_param(fewest_domains, int, 0444);
MODULE_PARM_DESC(fewest_domains, "The fewest domains that a process got, or 0 if each got all");

static void free_space(struct shred_space *space)
{
	kfree(space->program);
	kfree(space);
}

static void release_space(struct isolation_mm *hook)
{
	struct shred_space *space = container_of(hook, struct shred_space, hook);
	struct shred_pool *pool;
	unsigned long number;

	shred_trace_end(space);
	irq_work_sync(&space->wake);
	xa_for_each(&space->pools, number, pool)
		shred_pool_destroy(pool);
	xa_destroy(&space->pools);
	shred_site_destroy_all(space);
	space->mm->isolation = NULL;
	free_space(space);
	shred_guard_drop();
}

static void wake_waiter(struct irq_work *work)
{
	wake_up(&container_of(work, struct shred_space, wake)->closed);
}

/* Returns how many domains the process has got, or a negative errno. */
static int reserve_domains(struct shred_space *space)
{
	static DEFINE_SPINLOCK(fewest_lock);
	int count;

	/* Pools then keep the lock domain for ever, and that is everyone's. */
	if (!shred_protects) {
		space->tags[0] = SHREDS_ORDINARY_TAG;
		return shred_domain_count;
	}

	count = shred_arch_reserve(space, shred_domain_count);
	if (count > 0 && count < shred_domain_count) {
		guard(spinlock)(&fewest_lock);
		fewest_domains = min_not_zero(fewest_domains, count);
	}
	return count;
}

/* Lays the domains out in the address spaces. */
static void make_domains(struct shred_space *space, int tag_count, int address_spaces)
{
	space->tag_count = tag_count;
	space->domain_count = tag_count * address_spaces;
	space->domains = (void *)&space->shown[space->domain_count + 1];

	for (int number = 0; number < space->domain_count; number++) {
		struct shred_domain *domain = &space->domains[number];

		raw_spin_lock_init(&domain->lock);
		domain->shown = &space->shown[number];
		domain->tag = space->tags[1 + number % tag_count];
		if (shred_space_has_twins(space))
			domain->twin = smv_twin(space->mm, number / tag_count);
	}
	shred_policy_prepare(space);
}

/* Under the mmap write lock. On success it owns @bound, which may be NULL. */
static struct shred_space *create_space(struct mm_struct *mm, struct file *program,
					struct shred_object *bound)
{
	const int address_spaces = shred_protects ? shred_address_spaces : 1;
	const int most = shred_domain_count * address_spaces;
	struct shred_space *space;
	int count, err;

	/* A view's copy of a first-level entry would miss a retag. */
	if (mm_has_views(mm))
		return ERR_PTR(-EBUSY);

	/* Before the keys are closed, or a thread could open them again in between. */
	err = bound ? shred_arch_guard_rights(mm) : 0;
	if (!err && IS_ENABLED(CONFIG_SMV) && address_spaces > 1)
		err = smv_twins_create(mm, address_spaces);
	if (err)
		return ERR_PTR(err);

	space = kzalloc(struct_size(space, shown, most + 1) + most * sizeof(*space->domains),
			GFP_KERNEL);
	if (!space)
		return ERR_PTR(-ENOMEM);

	space->hook.release = release_space;
	space->hook.unprotected = !shred_protects;
	space->mm = mm;
	xa_init(&space->pools);
	mutex_init(&space->growth);
	mutex_init(&space->binding);
	INIT_LIST_HEAD(&space->objects);
	xa_init(&space->sites);
	mutex_init(&space->turnstile);
	init_waitqueue_head(&space->closed);
	init_irq_work(&space->wake, wake_waiter);

	space->program = kstrdup_quotable_file(program, GFP_KERNEL);
	count = space->program ? reserve_domains(space) : -ENOMEM;
	if (count < 0) {
		free_space(space);
		return ERR_PTR(count);
	}
	make_domains(space, count, address_spaces);
	space->bound_program = bound;
	if (bound)
		list_add(&bound->node, &space->objects);
	shred_trace_start(space);
	return space;
}

struct shred_space *shred_space_get(void)
{
	struct shred_space *space = shred_space_current();
	struct file *program __free(fput) = NULL;
	struct mm_struct *mm = current->mm;
	struct shred_object *bound;

	if (space)
		return space;

	scoped_guard(rcu)
		program = get_file_rcu(&mm->exe_file);
	bound = program && shred_protects ? shred_object_read(program) : NULL;
	if (IS_ERR(bound))
		return ERR_CAST(bound);
	if (bound)
		shred_object_pin_borrowers(bound);

	mmap_write_lock(mm);
	space = shred_space_current() ?: create_space(mm, program, bound);
	if (!IS_ERR(space) && !mm->isolation) {
		bound = NULL;
		shred_guard_hold();
		/* Other threads look without the lock. */
		smp_store_release(&mm->isolation, &space->hook);
	}
	mmap_write_unlock(mm);
	shred_object_free(bound);
	return space;
}

/* Whichever pool has @number once this one has been offered for it; or NULL. */
static struct shred_pool *add_pool(struct shred_space *space, int number,
				   struct shred_object *library, int name)
{
	struct shred_pool *pool = shred_pool_create(space, number);

	if (!pool)
		return NULL;
	pool->library = library;
	pool->name = name;
	pool->bound = library || space->bound_program;
	if (xa_insert(&space->pools, number, pool, GFP_KERNEL)) {
		/* Either another thread was first, or the lookup fails too. */
		shred_pool_destroy(pool);
		pool = xa_load(&space->pools, number);
	}
	return pool;
}

struct shred_pool *shred_space_pool(struct shred_space *space, int number)
{
	struct shred_pool *pool = shred_space_recent_pool(space, number);

	if (pool)
		return pool;
	pool = xa_load(&space->pools, number) ?: add_pool(space, number, NULL, number);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	if (pool->library)
		return ERR_PTR(-EACCES);
	/* Another thread may use it at once. */
	smp_store_release(&space->recent[number % ARRAY_SIZE(space->recent)], pool);
	return pool;
}

/* It gets the highest number that is free, which is what policies and traces see. */
struct shred_pool *shred_space_library_pool(struct shred_space *space,
					    struct shred_object *library, int name)
{
	lockdep_assert_held(&space->binding);

	for (int number = INT_MAX; number >= 0; number--) {
		struct shred_pool *pool = xa_load(&space->pools, number) ?:
					  add_pool(space, number, library, name);

		if (!pool)
			break;
		if (pool->library == library && pool->name == name)
			return pool;
	}
	return ERR_PTR(-ENOMEM);
}
