// SPDX-License-Identifier: GPL-2.0-only

#include <linux/isolation.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <linux/mm.h>

#include "file.h"
#include "guard.h"

/* Documentation/admin-guide/devices.txt */
#define DEV_MEM		MKDEV(MEM_MAJOR, 1)
#define DEV_PORT	MKDEV(MEM_MAJOR, 4)

static atomic_t holders;
/* What all mappings of /dev/mem belong to, once there has been one. Never freed. */
static struct address_space *physical_mappings;

void shred_guard_hold(void)
{
	/* A second holder must not go on while the first is still revoking. */
	static DEFINE_MUTEX(revoking);
	struct address_space *mappings;

	guard(mutex)(&revoking);
	if (atomic_inc_return(&holders) > 1)
		return;
	mappings = READ_ONCE(physical_mappings);
	if (mappings)
		unmap_mapping_range(mappings, 0, 0, true);
}

void shred_guard_drop(void)
{
	atomic_dec(&holders);
}

static int refuse_if_held(void)
{
	return atomic_read(&holders) ? -EPERM : 0;
}

static bool shows_physical_memory(struct file *file)
{
	struct inode *inode = file_inode(file);

	if (S_ISCHR(inode->i_mode))
		return inode->i_rdev == DEV_MEM || inode->i_rdev == DEV_PORT;
	return inode->i_sb->s_magic == PROC_SUPER_MAGIC &&
	       !strcmp(file->f_path.dentry->d_name.name, "kcore");
}

static int file_open(struct file *file)
{
	if (!shows_physical_memory(file))
		return shred_file_open(file);

	/* A descriptor may outlive the time in which it was harmless. */
	inode_set_flags(file_inode(file), S_ISOLATED, S_ISOLATED);
	return refuse_if_held();
}

static int file_use(struct file *file, bool mapped)
{
	if (!shows_physical_memory(file))
		return shred_file_use(file, mapped);

	if (mapped && file_inode(file)->i_rdev == DEV_MEM)
		xchg(&physical_mappings, file->f_mapping);
	return refuse_if_held();
}

void shred_guard_install(void)
{
	static const struct isolation_guard guard = {
		.load_module = refuse_if_held,
		.file_open = file_open,
		.file_use = file_use,
	};

	WRITE_ONCE(isolation_guard, &guard);
}
