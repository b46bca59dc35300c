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

/* From the first store, other threads can enter. So all room is reserved before that. */
static int publish(struct xarray *slots, struct salus_compartment *compartment)
{
	unsigned long first = salus_slot(compartment->top - 1);
	unsigned long last = salus_slot(compartment->layout.start);

	for (unsigned long slot = first; slot <= last; slot++)
		if (xa_reserve(slots, slot, GFP_KERNEL_ACCOUNT))
			return -ENOMEM;
	for (unsigned long slot = first; slot <= last; slot++)
		xa_store(slots, slot, compartment, GFP_KERNEL_ACCOUNT);
	return 0;
}

/* Of one that is finished or not. If memory is too short to unmap a domain, it stays sealed. */
static void dismantle(struct smv_space *space, struct salus_compartment *compartment)
{
	if (compartment->top)
		for (unsigned long at = compartment->layout.start; at < compartment->top;
		     at += SMV_SLOT_BYTES)
			xa_erase(&salus_space_of(space)->slots, salus_slot(at));
	if (compartment->view) {
		smv_view_kill(compartment->view);
		smv_views_reap(space);
	}
	if (compartment->private)
		smv_domain_kill(space, compartment->private);
	if (compartment->public)
		smv_domain_kill(space, compartment->public);
	kfree_rcu(compartment, rcu);
}

/* No thread is inside, and none can enter. */
void salus_free(struct salus_compartment *compartment)
{
	struct mm_struct *mm = current->mm;

	mmap_write_lock(mm);
	scoped_guard(mutex, &mm->smv->lock)
		dismantle(mm->smv, compartment);
	mmap_write_unlock(mm);
}

static int assemble(struct smv_space *space, struct salus_layout *layout, struct page **pages)
{
	struct salus_compartment *compartment;
	s64 id = atomic64_inc_return(&last_id);
	int err;

	if (id > LONG_MAX)
		return -ENOSPC;
	compartment = kzalloc(sizeof(*compartment), GFP_KERNEL_ACCOUNT);
	if (!compartment)
		return -ENOMEM;

	guard(mutex)(&space->lock);
	compartment->layout.id = id;
	compartment->layout.start = layout->start;
	compartment->layout.shape = layout->shape;
	compartment->busy = salus_idle(compartment);
	compartment->disabled = salus_here()->disabled;

	err = add_view(space, compartment) ?: find_place(space->mm, compartment) ?:
	      salus_memory_map(space, compartment, pages) ?:
	      publish(&salus_space_of(space)->slots, compartment);
	if (err)
		dismantle(space, compartment);
	else
		*layout = compartment->layout;
	return err;
}

static int fill_and_assemble(struct mm_struct *mm, struct salus_layout *layout,
			     struct page **pages, const void __user *contents)
{
	const unsigned long bytes = layout->shape.public_bytes;
	const bool share = salus_is_public_section(contents, bytes);
	int err = share ? 0 : salus_pages_copy(pages, contents, bytes);

	err = err ?: mmap_write_lock_killable(mm);
	if (err)
		return err;
	if (share)
		err = salus_pages_share(pages, contents, bytes);
	err = err ?: assemble(mm->smv, layout, pages);
	mmap_write_unlock(mm);
	return err;
}

/* If @request cannot be written, the compartment exists all the same. */
long salus_create(struct salus_layout __user *request, const void __user *contents)
{
	struct salus_layout layout;
	struct page **pages;
	int err;

	if (copy_from_user(&layout, request, sizeof(layout)))
		return -EFAULT;
	if (!is_valid(&layout))
		return -EINVAL;
	err = salus_init();
	if (err)
		return err;

	pages = kvcalloc(PFN_UP(layout.shape.public_bytes), sizeof(*pages), GFP_KERNEL_ACCOUNT);
	if (!pages)
		return -ENOMEM;
	err = fill_and_assemble(current->mm, &layout, pages, contents);
	salus_pages_put(pages, layout.shape.public_bytes);

	if (err)
		return err;
	return copy_to_user(request, &layout, sizeof(layout)) ? -EFAULT : layout.id;
}
