// SPDX-License-Identifier: GPL-2.0-only
/* Making a compartment of a view and two domains, and taking it apart. */

#include <linux/slab.h>

#include "registers.h"
#include "salus.h"

static_assert(SALUS_PAGE_BYTES == PAGE_SIZE && SALUS_MAX_STACKS <= BITS_PER_LONG);

static atomic64_t last_id;

static bool is_code(const struct salus_shape *shape, u32 offset)
{
	return offset < shape->public_bytes && salus_arch_is_code_address(offset);
}

static bool is_valid(const struct salus_layout *layout)
{
	const struct salus_shape *shape = &layout->shape;

	if (shape->flags & ~SALUS_STRICT || shape->public_bytes > SALUS_MAX_PUBLIC_BYTES ||
	    shape->private_bytes > SALUS_MAX_PRIVATE_BYTES ||
	    !shape->stack_count || shape->stack_count > SALUS_MAX_STACKS ||
	    !shape->stack_bytes || shape->stack_bytes > SALUS_MAX_PRIVATE_BYTES / shape->stack_count ||
	    !PAGE_ALIGNED(shape->private_bytes | shape->stack_bytes) ||
	    !shape->entry_count || shape->entry_count > SALUS_MAX_ENTRIES ||
	    !is_code(shape, shape->return_entry))
		return false;

	for (unsigned int i = 0; i < SALUS_MAX_ENTRIES; i++) {
		u32 entry = shape->entries[i];

		if (i < shape->entry_count ? !is_code(shape, entry) || entry == shape->return_entry :
					     entry)
			return false;
	}

	return !layout->start ||
	       (IS_ALIGNED(layout->start, SMV_SLOT_BYTES) && layout->start >= SMV_ARENA_START &&
		layout->start <= min(SMV_ARENA_END, TASK_SIZE) - salus_span(shape));
}

static int add_domain(struct smv_view *view, struct smv_domain **domain, unsigned int common,
		      unsigned int own)
{
	int id = smv_domain_create(view->space, common);

	if (id < 0)
		return id;
	*domain = xa_load(&view->space->domains, id);
	return smv_view_set(view, *domain, SMV_MEMBER | own);
}

/* The tables come last, so that no change of rights has anything to flush. */
static int add_view(struct smv_space *space, struct salus_compartment *compartment)
{
	int err, id = smv_view_create(space, SMV_MASTER + 1);
	struct smv_view *view;

	if (id < 0)
		return id;
	view = xa_load(&space->views, id);
	view->private = compartment;
	compartment->view = view;

	if (compartment->layout.shape.flags & SALUS_STRICT) {
		view->runs_no_constants = true;
		err = smv_view_set(view, xa_load(&space->domains, SMV_ORDINARY),
				   SMV_MEMBER | SMV_READ | SMV_WRITE);
		if (err)
			return err;
	}
	return add_domain(view, &compartment->public, SMV_READ, SMV_READ | SMV_EXECUTE) ?:
	       add_domain(view, &compartment->private, 0, SMV_READ | SMV_WRITE) ?:
	       smv_tables_prepare(view);
}

static int find_place(struct mm_struct *mm, struct salus_compartment *compartment)
{
	struct salus_layout *layout = &compartment->layout;
	unsigned long span = salus_span(&layout->shape), start = layout->start;
	int err;

	if (start) {
		err = salus_memory_vacate(mm, start, span);
	} else {
		start = smv_find_slots(mm, span);
		err = IS_ERR_VALUE(start) ? start : 0;
	}
	if (!err) {
		layout->start = start;
		compartment->top = start + span;
	}
	return err;
}

static int reserve_slots(struct smv_space *space, struct salus_compartment *compartment)
{
	for (unsigned long at = compartment->layout.start; at < compartment->top; at += SMV_SLOT_BYTES)
		if (xa_reserve(&salus_space_of(space)->slots, salus_slot(at), GFP_KERNEL_ACCOUNT))
			return -ENOMEM;
	return 0;
}

/*
 * It allocates nothing, since they are reserved. Another thread can enter and
 * destroy a compartment from its first slot on, and then waits here for the rest.
 */
static void set_slots(struct smv_space *space, struct salus_compartment *compartment, void *entry)
{
	struct xarray *slots = &salus_space_of(space)->slots;

	guard(spinlock)(&slots->xa_lock);
	for (unsigned long at = compartment->layout.start; at < compartment->top; at += SMV_SLOT_BYTES)
		__xa_store(slots, salus_slot(at), entry, GFP_NOWAIT);
}

/* Only the record, and its reference to the code. */
void salus_free(struct salus_compartment *compartment)
{
	salus_code_put(compartment->code);
	kfree_rcu(compartment, rcu);
}

/* Of one that is finished or not. If memory is too short to unmap a domain, it stays sealed. */
static void dismantle(struct smv_space *space, struct salus_compartment *compartment)
{
	set_slots(space, compartment, NULL);
	if (compartment->view) {
		smv_view_kill(compartment->view);
		smv_views_reap(space);
	}
	if (compartment->private)
		smv_domain_kill(space, compartment->private);
	if (compartment->public)
		smv_domain_kill(space, compartment->public);
}

/* Those of @code, or all if that is NULL. Returns true if there were any. */
static bool drop_spares(struct smv_space *space, struct salus_code *code)
{
	struct salus_compartment *spare;
	bool found = false;

	while ((spare = salus_spare_take(space, code, NULL))) {
		dismantle(space, spare);
		salus_free(spare);
		found = true;
	}
	return found;
}

/* No thread is inside, and none can enter. */
void salus_retire(struct salus_compartment *compartment)
{
	struct smv_space *space = current->mm->smv;

	set_slots(space, compartment, XA_ZERO_ENTRY);
	if (salus_is_clone(compartment) && salus_spare_keep(space, compartment)) {
		wake_up_all(&salus_space_of(space)->may_assemble);
		return;
	}

	mmap_write_lock(space->mm);
	scoped_guard(mutex, &space->lock) {
		dismantle(space, compartment);
		if (!salus_is_clone(compartment))
			drop_spares(space, compartment->code);
	}
	mmap_write_unlock(space->mm);
	salus_free(compartment);
}

/* A failure leaves @compartment as it was. */
static int try_assemble(struct smv_space *space, struct salus_compartment *compartment)
{
	const struct salus_compartment before = *compartment;
	int err;

	err = add_view(space, compartment) ?: find_place(space->mm, compartment) ?:
	      salus_memory_map(space, compartment) ?: reserve_slots(space, compartment);
	if (err) {
		dismantle(space, compartment);
		*compartment = before;
	}
	return err;
}

/* A spare may have the place, or the last of the address space, the ids or the mappings. */
static int assemble(struct smv_space *space, struct salus_compartment *compartment)
{
	int err;

	if (mmap_write_lock_killable(space->mm))
		return -EINTR;
	scoped_guard(mutex, &space->lock) {
		err = try_assemble(space, compartment);
		if (err && drop_spares(space, NULL))
			err = try_assemble(space, compartment);
	}
	mmap_write_unlock(space->mm);
	return err;
}

/* The record is not reused: a thread that has looked up the old id may still try to enter. */
static bool take_over_spare(struct smv_space *space, struct salus_compartment *clone)
{
	struct salus_compartment *spare = salus_spare_take(space, clone->code, &clone->layout.shape);

	if (!spare)
		return false;
	clone->layout.start = spare->layout.start;
	clone->top = spare->top;
	clone->public = spare->public;
	clone->private = spare->private;
	clone->view = spare->view;
	clone->view->private = clone;
	salus_free(spare);
	return true;
}

/*
 * Threads wait here, and not in the queue of mmap_lock. That wakes only its
 * first waiter, who may need long to get a core while the others' cores idle.
 * This wakes all: whoever runs first goes next, or finds a spare by then.
 */
static int provide_memory(struct smv_space *space, struct salus_compartment *compartment)
{
	struct salus_space *salus = salus_space_of(space);
	const bool is_clone = salus_is_clone(compartment);
	int err;

	if (wait_event_killable(salus->may_assemble,
				(is_clone && take_over_spare(space, compartment)) ||
				!test_and_set_bit_lock(0, &salus->is_assembling)))
		return -EINTR;
	if (compartment->view)
		return 0;

	err = assemble(space, compartment);
	clear_bit_unlock(0, &salus->is_assembling);
	wake_up_all(&salus->may_assemble);
	return err;
}

/* False unless @contents is all of another compartment's public section, and no more. */
static bool share_code(struct salus_compartment *clone, unsigned long contents)
{
	struct salus_compartment *original;

	guard(rcu)();
	original = salus_at(contents);
	if (!original || original->layout.start != contents ||
	    original->code->bytes != clone->layout.shape.public_bytes ||
	    !kref_get_unless_zero(&original->code->users))
		return false;

	clone->code = original->code;
	if (!clone->layout.start) {
		clone->origin.id = original->origin.id ?: original->layout.id;
		clone->origin.start = original->origin.start ?: original->layout.start;
	}
	return true;
}

/* All of a compartment that is not in the address space. */
static struct salus_compartment *allocate(const struct salus_layout *layout,
					  const void __user *contents)
{
	struct salus_compartment *compartment __free(kfree) = NULL;
	s64 id = atomic64_inc_return(&last_id);

	if (id > LONG_MAX)
		return ERR_PTR(-ENOSPC);
	compartment = kzalloc(sizeof(*compartment), GFP_KERNEL_ACCOUNT);
	if (!compartment)
		return ERR_PTR(-ENOMEM);

	compartment->layout.id = id;
	compartment->layout.start = layout->start;
	compartment->layout.shape = layout->shape;
	if (!share_code(compartment, (unsigned long)contents))
		compartment->code = salus_code_load(contents, layout->shape.public_bytes);
	if (IS_ERR(compartment->code))
		return ERR_CAST(compartment->code);

	compartment->busy = salus_idle(compartment);
	/* It only grows, so this has at least what was disabled when the request began. */
	for (int i = 0; i < ARRAY_SIZE(compartment->disabled.words); i++)
		compartment->disabled.words[i] = READ_ONCE(salus_here()->disabled.words[i]);
	return_ptr(compartment);
}

/* If @request cannot be written, the compartment exists all the same. */
long salus_create(struct salus_layout __user *request, const void __user *contents)
{
	struct salus_compartment *compartment;
	struct salus_layout layout;
	struct smv_space *space;
	int err;

	if (copy_from_user(&layout, request, sizeof(layout)))
		return -EFAULT;
	if (!is_valid(&layout))
		return -EINVAL;
	err = salus_init();
	if (err)
		return err;
	space = current->mm->smv;

	compartment = allocate(&layout, contents);
	if (IS_ERR(compartment))
		return PTR_ERR(compartment);
	err = provide_memory(space, compartment);
	if (err) {
		salus_free(compartment);
		return err;
	}

	layout.id = compartment->layout.id;
	layout.start = compartment->layout.start;
	set_slots(space, compartment, compartment);
	return copy_to_user(request, &layout, sizeof(layout)) ? -EFAULT : layout.id;
}
