/* SPDX-License-Identifier: GPL-2.0-only */
/* The directory of heaps, which the library reads and only the driver writes. */
#ifndef SHREDS_DIRECTORY_H
#define SHREDS_DIRECTORY_H

struct vm_area_struct;

/* Make a new mapping of the device into an empty directory. */
int shred_directory_mmap(struct vm_area_struct *vma);

/*
 * Enter a pool's heap in current's directory at @addr. Returns -EINVAL if there
 * is none. If the entries that the pool may use are taken, it stays unlisted.
 */
int shred_directory_add(unsigned long addr, int number, unsigned long heap);

#endif /* SHREDS_DIRECTORY_H */
