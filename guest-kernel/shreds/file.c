// SPDX-License-Identifier: GPL-2.0-only

#include <linux/isolation.h>
#include <linux/mount.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/xattr.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "file.h"
#include "object.h"
#include "pool.h"
#include "space.h"
#include "thread.h"

#define PROVISIONAL	'?'
#define SHARED		"shared"

enum use { USE_OPEN, USE_TRANSFER, USE_MAP };

/* Returns a new string; or NULL if the file has no mark, or cannot have one. */
static char *read_mark(struct file *file)
{
	struct dentry *dentry = file_dentry(file);
	ssize_t length = __vfs_getxattr(dentry, file_inode(file), ISOLATION_XATTR, NULL, 0);

	if (length <= 0)
		return length == -ENODATA || length == -EOPNOTSUPP ? NULL : ERR_PTR(length);

	char *mark __free(kfree) = kzalloc(length + 1, GFP_KERNEL);

	if (!mark)
		return ERR_PTR(-ENOMEM);
	length = __vfs_getxattr(dentry, file_inode(file), ISOLATION_XATTR, mark, length);
	return length < 0 ? ERR_PTR(length == -ERANGE ? -EAGAIN : length) : no_free_ptr(mark);
}

static bool is_claim(const char *mark)
{
	return mark && strcmp(mark, SHARED);
}

/* -EAGAIN: the mark is no longer @old. Another user's file, or a read-only one, is not claimed. */
static int replace_mark(struct file *file, const char *old, const char *new)
{
	struct inode *inode = file_inode(file);
	int err;

	if (!is_claim(old) && !inode_owner_or_capable(file_mnt_idmap(file), inode))
		return 0;
	if (mnt_get_write_access(file->f_path.mnt))
		return is_claim(old) ? -EACCES : 0;

	inode_lock(inode);
	char *now __free(kfree) = read_mark(file);

	err = PTR_ERR_OR_ZERO(now) ?: strcmp(now ?: "", old ?: "") ? -EAGAIN : 0;
	err = err ?: __vfs_setxattr(file_mnt_idmap(file), file_dentry(file), inode, ISOLATION_XATTR,
				    new, strlen(new), 0);
	/* Under the lock, for a write changes other flags with a plain store. */
	if (!err)
		inode_set_flags(inode, is_claim(new) ? S_ISOLATED : 0, S_ISOLATED);
	inode_unlock(inode);
	mnt_put_write_access(file->f_path.mnt);
	return err == -EOPNOTSUPP ? 0 : err;
}

/* Returns the provisional claim of current's pool, or NULL outside a shred. */
static char *current_claim(void)
{
	struct shred_pool *pool = shred_thread_pool();
	char *mark;

	if (!pool)
		return NULL;
	/* A newline in either path has been escaped. */
	mark = kasprintf(GFP_KERNEL, "%c%d %s%s%s", PROVISIONAL, pool->name, pool->space->program,
			 pool->library ? "\n" : "", pool->library ? pool->library->path : "");
	return mark ?: ERR_PTR(-ENOMEM);
}

static const char *final(const char *provisional)
{
	return provisional + 1;
}

/* Whether two claims differ at most in the pool's number. */
static bool is_same_code(const char *one, const char *other)
{
	return !strcmp(strchrnul(one, ' '), strchrnul(other, ' '));
}

static bool looks_secret(struct file *file)
{
	return !(file_inode(file)->i_mode & 0004) || (file->f_mode & FMODE_WRITE) ||
	       (file->f_flags & O_EXCL);
}

/* Only in a shred. Any other way to read is taken to fill the pool. */
static bool reads_into_ordinary_memory(struct file *file)
{
	struct pt_regs *regs = task_pt_regs(current);
	int call = syscall_get_nr(current, regs);
	unsigned long arguments[6];
	loff_t position;

	if (call != __NR_read && call != __NR_pread64)
		return false;
	syscall_get_arguments(current, regs, arguments);
	/* ARM passes the offset in an even pair of registers. */
	position = call == __NR_read ? file->f_pos : arguments[BITS_PER_LONG == 64 ? 3 : 4];
	/* A read that only finds the end takes nothing. */
	return arguments[2] && position < i_size_read(file_inode(file)) &&
	       !shred_pool_extent(shred_thread_pool(), arguments[1]);
}

/* Returns the mark that the file is to have, which is @mark itself if nothing changes. */
static const char *next_mark(struct file *file, enum use use, const char *mark, const char *mine)
{
	const char *refused = ERR_PTR(-EACCES);
	bool secret = looks_secret(file);

	if (!is_claim(mark)) {
		if (!mine || use != USE_OPEN)
			return mark;
		return secret ? final(mine) : mark ?: mine;
	}
	if (!mine)
		return refused;
	/* Every thread could read a mapping. And under mmap_lock, no mark can be changed. */
	if (use == USE_MAP)
		return !secret && !strcmp(mark, mine) ? mark : refused;
	if (*mark != PROVISIONAL)
		return strcmp(mark, final(mine)) ? refused : mark;
	if (strcmp(mark, mine))
		return !secret && is_same_code(mark, mine) ? SHARED : refused;
	if (secret)
		return final(mine);
	return use == USE_TRANSFER && reads_into_ordinary_memory(file) ? SHARED : mark;
}

static int try_use(struct file *file, enum use use, const char *mine)
{
	char *mark __free(kfree) = read_mark(file);
	const char *next;

	if (IS_ERR(mark))
		return PTR_ERR(mark);
	if (is_claim(mark))
		inode_set_flags(file_inode(file), S_ISOLATED, S_ISOLATED);
	next = next_mark(file, use, mark, mine);
	if (IS_ERR(next))
		return PTR_ERR(next);
	return next == mark ? 0 : replace_mark(file, mark, next);
}

static int use_file(struct file *file, enum use use)
{
	char *mine __free(kfree) = current_claim();
	int err;

	if (IS_ERR(mine))
		return PTR_ERR(mine);
	/* A file's mark changes at most three times. */
	do {
		err = try_use(file, use, mine);
	} while (err == -EAGAIN);
	return err;
}

int shred_file_open(struct file *file)
{
	struct inode *inode = file_inode(file);

	/* The kernel's own file systems, such as /proc and /sys, are everyone's. */
	if (!S_ISREG(inode->i_mode) || (inode->i_sb->s_iflags & SB_I_NOEXEC))
		return 0;
	return use_file(file, USE_OPEN);
}

int shred_file_use(struct file *file, bool mapped)
{
	return use_file(file, mapped ? USE_MAP : USE_TRANSFER);
}
