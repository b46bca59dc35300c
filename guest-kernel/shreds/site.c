// SPDX-License-Identifier: GPL-2.0-only

#include <linux/file.h>
#include <linux/slab.h>
#include <pinfold/bound.h>

#include "object.h"
#include "pool.h"
#include "site.h"
#include "space.h"

/**
 * struct shred_site - a place that has entered a pool, and whose code is sealed
 * @object: The program or library that it is in.
 * @note: Says which pools it may enter.
 * @first_pool: The one that it entered first. Most sites have no other.
 */
struct shred_site {
	struct shred_object *object;
	struct shred_note *note;
	struct shred_pool *first_pool;
};

/* The file that is mapped at @pc, with a reference, and the place in it. */
static struct file *file_at(unsigned long pc, u64 *offset)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, pc);
	if (vma && vma->vm_file) {
		file = get_file(vma->vm_file);
		*offset = ((u64)vma->vm_pgoff << PAGE_SHIFT) + (pc - vma->vm_start);
	}
	mmap_read_unlock(current->mm);
	return file;
}

/* A file is one object however often it is mapped, for all that is trusted of it is the same. */
static struct shred_object *object_of(struct shred_space *space, struct file *file)
{
	struct shred_object *object;

	list_for_each_entry(object, &space->objects, node)
		if (file_inode(object->file) == file_inode(file))
			return object;

	object = shred_object_read(file);
	if (!IS_ERR_OR_NULL(object))
		list_add(&object->node, &space->objects);
	return object ?: ERR_PTR(-EACCES);
}

static struct shred_note *note_at(struct shred_object *object, unsigned long site)
{
	struct shred_note *note;

	list_for_each_entry(note, &object->notes, node)
		if (note->type != SHREDS_NOTE_LOAN && note->site == site)
			return note;
	return NULL;
}

static bool is_lent(struct shred_space *space, u32 number, struct shred_object *borrower)
{
	struct shred_note *note;

	if (!space->bound_program)
		return false;
	list_for_each_entry(note, &space->bound_program->notes, node)
		if (note->borrower && note->number == number &&
		    file_inode(note->borrower) == file_inode(borrower->file))
			return true;
	return false;
}

static bool covers(const struct shred_note *note, u64 number)
{
	return number >= note->number && number - note->number < note->count;
}

static struct shred_pool *pool_of(struct shred_space *space, struct shred_object *object,
				  struct shred_note *note, u64 number)
{
	if (!covers(note, number))
		return ERR_PTR(-EACCES);
	if (object == space->bound_program)
		return shred_space_pool(space, number);
	if (note->type != SHREDS_NOTE_BORROWER)
		return shred_space_library_pool(space, object, number);
	if (is_lent(space, number, object))
		return shred_space_pool(space, number);
	return ERR_PTR(-EACCES);
}

static int remember(struct shred_space *space, unsigned long pc, const struct shred_site *found)
{
	struct shred_site *site = kmemdup(found, sizeof(*site), GFP_KERNEL_ACCOUNT);
	int err = site ? xa_insert(&space->sites, pc, site, GFP_KERNEL_ACCOUNT) : -ENOMEM;

	if (err)
		kfree(site);
	/* Another thread has come by the same site meanwhile. */
	return err == -EBUSY ? 0 : err;
}

/* The mapping may change until it is sealed, and sealing looks at it again. */
static struct shred_pool *bind_site(struct shred_space *space, unsigned long pc, u64 number)
{
	struct shred_object *object;
	struct shred_pool *pool;
	struct shred_note *note;
	unsigned long site;
	u64 offset;
	int err;

	struct file *file __free(fput) = file_at(pc, &offset);

	if (!file)
		return ERR_PTR(-EACCES);

	guard(mutex)(&space->binding);
	object = object_of(space, file);
	if (IS_ERR(object))
		return ERR_CAST(object);
	note = shred_object_code_at(object, offset, &site) ? note_at(object, site) : NULL;
	if (!note)
		return ERR_PTR(-EACCES);

	pool = pool_of(space, object, note, number);
	if (IS_ERR(pool))
		return pool;
	err = shred_object_seal(object, pc - site) ?:
	      remember(space, pc, &(struct shred_site){ object, note, pool });
	return err ? ERR_PTR(err) : pool;
}

struct shred_pool *shred_site_known_pool(struct shred_space *space, unsigned long pc,
					 unsigned long number)
{
	struct shred_site *site = xa_load(&space->sites, pc);

	if (!site)
		return NULL;
	if (site->first_pool->name == number)
		return site->first_pool;
	if (site->object != space->bound_program || !covers(site->note, number))
		return NULL;
	return shred_space_recent_pool(space, number);
}

struct shred_pool *shred_site_pool(struct shred_space *space, unsigned long pc, u64 number)
{
	struct shred_site *site = xa_load(&space->sites, pc);

	if (!site)
		return bind_site(space, pc, number);
	if (site->first_pool->name == number)
		return site->first_pool;
	if (site->object == space->bound_program)
		return pool_of(space, site->object, site->note, number);

	guard(mutex)(&space->binding);
	return pool_of(space, site->object, site->note, number);
}

void shred_site_destroy_all(struct shred_space *space)
{
	struct shred_object *object, *next;
	struct shred_site *site;
	unsigned long pc;

	xa_for_each(&space->sites, pc, site)
		kfree(site);
	xa_destroy(&space->sites);
	list_for_each_entry_safe(object, next, &space->objects, node)
		shred_object_free(object);
}
