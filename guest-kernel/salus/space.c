// SPDX-License-Identifier: GPL-2.0-only
/* A process's compartments, from SALUS_INIT through fork to exit. */

#include <linux/personality.h>
#include <linux/slab.h>

#include "registers.h"
#include "salus.h"

static int dup_space(struct smv_space *space, struct smv_space *from);

/* The views and domains go with the space. */
static void exit_space(struct smv_space *space)
{
	struct salus_space *salus = salus_space_of(space);
	struct smv_view *view;

	list_for_each_entry(view, &space->all, in_all)
		if (view->private != &salus->outside)
			salus_free(view->private);
	xa_destroy(&salus->slots);
	kfree(salus);
}

static struct salus_space *allocate(void)
{
	struct salus_space *salus = kzalloc(sizeof(*salus), GFP_KERNEL_ACCOUNT);

	if (salus) {
		salus->layer = (struct smv_layer){ .dup = dup_space, .exit = exit_space };
		xa_init(&salus->slots);
		init_waitqueue_head(&salus->stack_freed);
		init_waitqueue_head(&salus->may_assemble);
		spin_lock_init(&salus->spares_lock);
		INIT_LIST_HEAD(&salus->spares);
	}
	return salus;
}

static void attach(struct salus_space *salus, struct smv_view *outside)
{
	salus->outside.view = outside;
	outside->private = &salus->outside;
	outside->space->layer = &salus->layer;
}

/* Only unprotected code can fork. The child has its mask, and no compartment. */
static int dup_space(struct smv_space *space, struct smv_space *from)
{
	struct salus_space *salus = allocate();

	if (!salus)
		return -ENOMEM;
	salus->outside.disabled = salus_space_of(from)->outside.disabled;
	attach(salus, space->heir);
	return 0;
}

bool __salus_is_in_use(void)
{
	return salus_here();
}

int salus_init(void)
{
	struct salus_space *salus;
	int err;

	if (salus_here())
		return 0;
	salus = allocate();
	if (!salus)
		return -ENOMEM;

	mmap_write_lock(current->mm);
	err = smv_space_init(SMV_ACCESS, SMV_MASTER + 1);
	if (!err)
		attach(salus, smv_view_of(current->smv_root));
	mmap_write_unlock(current->mm);
	if (err) {
		kfree(salus);
		return err == -EEXIST ? -EBUSY : err;
	}

	/* The only thread, and every later one inherits both. */
	current->personality &= ~READ_IMPLIES_EXEC;
	salus_arch_set_gated(true);
	return 0;
}
