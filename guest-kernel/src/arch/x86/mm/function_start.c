// SPDX-License-Identifier: GPL-2.0-only
/* Finds a function's start in a program's .eh_frame_hdr, which the LSB specifies. */

#include <linux/elf.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

#include <asm/inspection.h>

#define PT_GNU_UNWIND_TABLE	(PT_LOOS + 0x474e550)
/* Version 1, and the encodings of the three fields that GNU ld and LLD both choose. */
#define USUAL_FORM		0x3b031b01

/* The rows are sorted, and their addresses count from the table's start. */
struct unwind_table {
	u32 form;
	s32 frames;
	u32 count;
	struct {
		s32 function, frame;
	} rows[];
};

static bool read_at(struct file *file, void *into, size_t bytes, loff_t offset)
{
	return kernel_read(file, into, bytes, &offset) == bytes;
}

/* The table of the file whose byte at @offset is mapped at @addr, or NULL. */
static struct unwind_table __user *find_table(struct file *file, u64 offset, unsigned long addr)
{
	unsigned long table = 0, linked = 0;
	struct elf64_phdr segment;
	struct elf64_hdr header;

	if (!read_at(file, &header, sizeof(header), 0) || memcmp(header.e_ident, ELFMAG, SELFMAG))
		return NULL;

	for (int i = 0; i < header.e_phnum; i++) {
		if (!read_at(file, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)))
			return NULL;
		if (segment.p_type == PT_GNU_UNWIND_TABLE)
			table = segment.p_vaddr;
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
			linked = segment.p_vaddr + (offset - segment.p_offset);
	}
	return table && linked ? (void __user *)(table + addr - linked) : NULL;
}

static unsigned long search(struct unwind_table __user *table, unsigned long addr)
{
	unsigned long start = ULONG_MAX;
	u32 form, low = 0, high;

	if (get_user(form, &table->form) || form != USUAL_FORM || get_user(high, &table->count))
		return ULONG_MAX;

	while (low < high) {
		u32 middle = low + (high - low) / 2;
		s32 function;

		if (get_user(function, &table->rows[middle].function))
			return ULONG_MAX;
		if ((unsigned long)table + function > addr) {
			high = middle;
		} else {
			start = (unsigned long)table + function;
			low = middle + 1;
		}
	}
	return start;
}

unsigned long function_start(unsigned long addr)
{
	struct file *file __free(fput) = NULL;
	struct unwind_table __user *table;
	struct vm_area_struct *vma;
	u64 offset = 0;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, addr);
	if (vma && vma->vm_file) {
		file = get_file(vma->vm_file);
		offset = ((u64)vma->vm_pgoff << PAGE_SHIFT) + (addr - vma->vm_start);
	}
	mmap_read_unlock(current->mm);

	table = file ? find_table(file, offset, addr) : NULL;
	return table ? search(table, addr) : ULONG_MAX;
}
