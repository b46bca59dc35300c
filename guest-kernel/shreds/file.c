// SPDX-License-Identifier: GPL-2.0-only

#include <linux/isolation.h>
#include <linux/mount.h>
#include <linux/slab.h>
#include <linux/xattr.h>

#include "file.h"
#include "object.h"
#include "pool.h"
#include "space.h"
#include "thread.h"

/* Returns the length of the file's mark; or 0 if it has none, or cannot have one. */
static ssize_t read_mark(struct file *file, char *mark, size_t room)
{
	ssize_t length = __vfs_getxattr(file_dentry(file), file_inode(file), ISOLATION_XATTR,
					mark, room);

	return length == -ENODATA || length == -EOPNOTSUPP ? 0 : length;
}

/* A file that is marked already, that cannot be, or that is another user's stays as it is. */
static int write_mark(struct file *file, const char *mark)
{
	struct inode *inode = file_inode(file);
	int err;

	if (!inode_owner_or_capable(file_mnt_idmap(file), inode) ||
	    mnt_get_write_access(file->f_path.mnt))
		return 0;

	inode_lock(inode);
	err = __vfs_setxattr(file_mnt_idmap(file), file_dentry(file), inode, ISOLATION_XATTR,
			     mark, strlen(mark), XATTR_CREATE);
	/* Under the lock, for a write changes other flags with a plain store. */
	if (!err)
		inode_set_flags(inode, S_ISOLATED, S_ISOLATED);
	inode_unlock(inode);
	mnt_put_write_access(file->f_path.mnt);
	return err == -EEXIST || err == -EOPNOTSUPP ? 0 : err;
}

/* NULL outside a shred. */
static char *current_mark(void)
{
	struct shred_pool *pool = shred_thread_pool();
	char *mark;

	if (!pool)
		return NULL;
	/* A newline in either path has been escaped. */
	mark = kasprintf(GFP_KERNEL, "%d %s%s%s", pool->name, pool->space->program,
			 pool->library ? "\n" : "", pool->library ? pool->library->path : "");
	return mark ?: ERR_PTR(-ENOMEM);
}

static int check(struct file *file, const char *mine)
{
	ssize_t length = read_mark(file, NULL, 0);

	if (length <= 0)
		return length;

	inode_set_flags(file_inode(file), S_ISOLATED, S_ISOLATED);
	if (!mine || strlen(mine) != length)
		return -EACCES;

	char *mark __free(kfree) = kmalloc(length, GFP_KERNEL);

	if (!mark)
		return -ENOMEM;
	return read_mark(file, mark, length) == length && !memcmp(mark, mine, length) ? 0 : -EACCES;
}

int shred_file_open(struct file *file)
{
	struct inode *inode = file_inode(file);

	/* The kernel's own file systems, such as /proc and /sys, are everyone's. */
	if (!S_ISREG(inode->i_mode) || (inode->i_sb->s_iflags & SB_I_NOEXEC))
		return 0;

	char *mine __free(kfree) = current_mark();
	int err = PTR_ERR_OR_ZERO(mine);

	if (!err && mine)
		err = write_mark(file, mine);
	return err ?: check(file, mine);
}

int shred_file_use(struct file *file, bool mapped)
{
	/* Every thread could read the mapping. */
	if (mapped)
		return -EACCES;

	char *mine __free(kfree) = current_mark();

	return PTR_ERR_OR_ZERO(mine) ?: check(file, mine);
}
