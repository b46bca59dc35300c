/* SPDX-License-Identifier: GPL-2.0-only */
/* A program or library with a .shred section, as its file describes it. Memory is not trusted. */
#ifndef SHREDS_OBJECT_H
#define SHREDS_OBJECT_H

#include <linux/elf.h>
#include <linux/list.h>

/**
 * struct shred_note - see <pinfold/bound.h>
 * @node: In object->notes.
 * @type: SHREDS_NOTE_*.
 * @number: The pool's, in the source code.
 * @count: How many pools it stands for, from @number on.
 * @site: Its link-time address, unless this is a loan.
 * @borrower: The file that @path named at the first shred, which cannot be written; or NULL.
 * @path: Empty, unless this is a loan.
 */
struct shred_note {
	struct list_head node;
	u32 type;
	u32 number;
	u32 count;
	unsigned long site;
	struct file *borrower;
	char path[];
};

/**
 * struct shred_object - never changes once it is read
 * @node: In space->objects.
 * @file: Cannot be written while this lives.
 * @path: Of @file, escaped as in a private file's mark.
 * @notes: Not empty.
 * @segment_count: Of @segments.
 * @segments: Its program headers.
 */
struct shred_object {
	struct list_head node;
	struct file *file;
	const char *path;
	struct list_head notes;
	unsigned int segment_count;
	struct elf_phdr segments[] __counted_by(segment_count);
};

/* NULL if @file has no such notes; or an ERR_PTR. */
struct shred_object *shred_object_read(struct file *file);
/* Before there is a secret to be had by putting another file in a borrower's place. */
void shred_object_pin_borrowers(struct shred_object *program);
void shred_object_free(struct shred_object *object);

/* The link-time address of the code at an @offset in the file. False if there is none. */
bool shred_object_code_at(const struct shred_object *object, u64 offset, unsigned long *addr);

/*
 * Check that current has all read-only segments mapped as they are in the file,
 * @bias above their link-time addresses, and keep them so. Returns 0 or -ENOEXEC.
 */
int shred_object_seal(const struct shred_object *object, unsigned long bias);

#endif /* SHREDS_OBJECT_H */
