// SPDX-License-Identifier: GPL-2.0-only

#include <linux/file.h>
#include <linux/isolation.h>
#include <linux/mount.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>
#include <linux/userfaultfd_k.h>
#include <pinfold/bound.h>

#include "object.h"

/* Room for over 30,000 sites. */
#define MAX_NOTE_BYTES	SZ_1M
#define MAX_SEGMENTS	(ELF_EXEC_PAGESIZE / sizeof(struct elf_phdr))

#define for_each_segment(segment, object) \
	for (const struct elf_phdr *segment = (object)->segments; \
	     segment < (object)->segments + (object)->segment_count; segment++)

static int read_exactly(struct file *file, void *to, size_t bytes, loff_t offset)
{
	ssize_t got = kernel_read(file, to, bytes, &offset);

	return got == bytes ? 0 : got < 0 ? got : -ENOEXEC;
}

/* @addr is the link-time address of @words. */
static int add_note(struct shred_object *object, u32 type, const u32 *words, size_t bytes,
		    unsigned long addr)
{
	size_t path_bytes = type == SHREDS_NOTE_LOAN ? bytes - sizeof(u32) : 0;
	bool is_range = type == SHREDS_NOTE_RANGE;
	struct shred_note *note;

	if (type < SHREDS_NOTE_SITE || type > SHREDS_NOTE_RANGE ||
	    bytes < (is_range ? 3 : 2) * sizeof(u32) || words[0] > INT_MAX)
		return -ENOEXEC;
	note = kzalloc(struct_size(note, path, path_bytes + 1), GFP_KERNEL_ACCOUNT);
	if (!note)
		return -ENOMEM;

	note->type = type;
	note->number = words[0];
	note->count = is_range ? words[2] : 1;
	note->site = addr + sizeof(u32) + (s32)words[1];
	memcpy(note->path, &words[1], path_bytes);
	list_add(&note->node, &object->notes);
	return 0;
}

static int read_notes(struct shred_object *object, const struct elf_phdr *segment)
{
	size_t bytes = segment->p_filesz;
	int err;

	/* Others' notes may be laid out differently, but then they have a segment to themselves. */
	if (segment->p_align != sizeof(u32))
		return 0;
	if (segment->p_filesz > MAX_NOTE_BYTES)
		return -E2BIG;

	void *notes __free(kvfree) = kvmalloc(bytes, GFP_KERNEL_ACCOUNT);

	if (!notes)
		return -ENOMEM;
	err = read_exactly(object->file, notes, bytes, segment->p_offset);

	for (u64 at = 0; !err && at + sizeof(struct elf_note) <= bytes;) {
		const struct elf_note *note = notes + at;
		u64 body = at + sizeof(*note) + ALIGN((u64)note->n_namesz, sizeof(u32));

		at = body + ALIGN((u64)note->n_descsz, sizeof(u32));
		if (at <= bytes && note->n_namesz == sizeof(SHREDS_NOTE_NAME) &&
		    !memcmp(note + 1, SHREDS_NOTE_NAME, sizeof(SHREDS_NOTE_NAME)))
			err = add_note(object, note->n_type, notes + body, note->n_descsz,
				       segment->p_vaddr + body);
	}
	return err;
}

/* The caller has denied writes to @file, and the result inherits that. */
static struct shred_object *read_header(struct file *file)
{
	struct shred_object *object;
	struct elfhdr header;
	int err = read_exactly(file, &header, sizeof(header), 0);

	if (err)
		return ERR_PTR(err);
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) || header.e_ident[EI_CLASS] != ELF_CLASS ||
	    header.e_phentsize != sizeof(struct elf_phdr) || header.e_phnum > MAX_SEGMENTS)
		return NULL;

	object = kzalloc(struct_size(object, segments, header.e_phnum), GFP_KERNEL_ACCOUNT);
	if (!object)
		return ERR_PTR(-ENOMEM);
	object->segment_count = header.e_phnum;
	err = read_exactly(file, object->segments,
			   flex_array_size(object, segments, header.e_phnum), header.e_phoff);
	if (err) {
		kfree(object);
		return ERR_PTR(err);
	}
	object->file = get_file(file);
	INIT_LIST_HEAD(&object->notes);
	return object;
}

struct shred_object *shred_object_read(struct file *file)
{
	struct shred_object *object;
	int err;

	/* A memfd's first descriptor can write, whatever is denied. */
	if (!S_ISREG(file_inode(file)->i_mode) || (file->f_path.mnt->mnt_flags & MNT_INTERNAL))
		return NULL;
	err = deny_write_access(file);
	if (err)
		return ERR_PTR(err);
	object = read_header(file);
	if (IS_ERR_OR_NULL(object)) {
		allow_write_access(file);
		return object;
	}

	for_each_segment(segment, object)
		if (!err && segment->p_type == PT_NOTE)
			err = read_notes(object, segment);
	if (!err && !list_empty(&object->notes)) {
		object->path = kstrdup_quotable_file(file, GFP_KERNEL_ACCOUNT);
		if (object->path)
			return object;
		err = -ENOMEM;
	}
	shred_object_free(object);
	return ERR_PTR(err);
}

void shred_object_pin_borrowers(struct shred_object *program)
{
	struct shred_note *note;
	struct file *file;

	list_for_each_entry(note, &program->notes, node) {
		if (note->type != SHREDS_NOTE_LOAN)
			continue;
		/* A plug-in need not be installed. */
		file = filp_open(note->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_LARGEFILE, 0);
		if (IS_ERR(file))
			continue;
		if (deny_write_access(file))
			fput(file);
		else
			note->borrower = file;
	}
}

static void release(struct file *file)
{
	allow_write_access(file);
	fput(file);
}

void shred_object_free(struct shred_object *object)
{
	struct shred_note *note, *next;

	if (!object)
		return;
	list_for_each_entry_safe(note, next, &object->notes, node) {
		if (note->borrower)
			release(note->borrower);
		kfree(note);
	}
	release(object->file);
	kfree(object->path);
	kfree(object);
}

static bool is_read_only(const struct elf_phdr *segment)
{
	return segment->p_type == PT_LOAD && !(segment->p_flags & PF_W);
}

bool shred_object_code_at(const struct shred_object *object, u64 offset, unsigned long *addr)
{
	for_each_segment(segment, object) {
		if (is_read_only(segment) && (segment->p_flags & PF_X) &&
		    offset - segment->p_offset < segment->p_filesz) {
			*addr = segment->p_vaddr + (offset - segment->p_offset);
			return true;
		}
	}
	return false;
}

/*
 * A private mapping gets an anon_vma before its first write, by whatever means, and keeps
 * it. One that was sealed before that has only had its rights writes disarmed.
 */
static bool shows_file(struct vm_area_struct *vma, unsigned long addr, struct file *file,
		       u64 offset)
{
	return vma->vm_file && file_inode(vma->vm_file) == file_inode(file) &&
	       ((u64)vma->vm_pgoff << PAGE_SHIFT) + (addr - vma->vm_start) == offset &&
	       !(vma->vm_flags & (VM_WRITE | VM_SHARED)) && !userfaultfd_armed(vma) &&
	       (!vma->anon_vma || vma->vm_flags & VM_ISOLATED_CODE);
}

static bool seal_segment(struct file *file, const struct elf_phdr *segment, unsigned long bias)
{
	unsigned long start = segment->p_vaddr + bias;
	struct vm_area_struct *vma;

	for (unsigned long done = 0; done < segment->p_filesz; done = vma->vm_end - start) {
		vma = vma_lookup(current->mm, start + done);
		if (!vma || !shows_file(vma, start + done, file, (u64)segment->p_offset + done))
			return false;
		/* Without VM_MAYWRITE, /proc/self/mem and userfaultfd are refused too. */
		vm_flags_mod(vma, VM_ISOLATED_CODE, VM_MAYWRITE);
	}
	return true;
}

/* What is sealed before a failure stays so, which harms only the process that tampered. */
int shred_object_seal(const struct shred_object *object, unsigned long bias)
{
	int err = mmap_write_lock_killable(current->mm);

	if (err)
		return err;
	for_each_segment(segment, object)
		if (!err && is_read_only(segment) && !seal_segment(object->file, segment, bias))
			err = -ENOEXEC;
	mmap_write_unlock(current->mm);
	return err;
}
