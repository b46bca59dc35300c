// SPDX-License-Identifier: GPL-2.0-only
/*
 * Inputs that are too large for the guest's memory. Each is a file system of one read-only
 * file, which init mounts over an empty one. Its pages are only cached, so Linux can drop them.
 */

#include <linux/backing-dev.h>
#include <linux/fs_context.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/pagemap.h>

#include "store.h"

#define INPUT_MAGIC	0x70666970

static int input_read_folio(struct file *file, struct folio *folio)
{
	struct inode *inode = folio->mapping->host;
	loff_t at = folio_pos(folio);
	size_t bytes = clamp_t(loff_t, inode->i_size - at, 0, folio_size(folio));
	int err = store_read((uintptr_t)inode->i_private + at, PFN_PHYS(folio_pfn(folio)), bytes);

	folio_zero_segment(folio, bytes, folio_size(folio));
	flush_dcache_folio(folio);
	folio_end_read(folio, !err);
	return err;
}

static const struct address_space_operations input_aops = {
	.read_folio = input_read_folio,
};

static const struct super_operations input_super_ops = {
	.statfs = simple_statfs,
};

/* The mount's source is the file's offset in the store, its length, and its permissions. */
static int input_fill_super(struct super_block *super, struct fs_context *context)
{
	unsigned int offset, bytes, permissions;
	struct inode *inode;

	if (!context->source || sscanf(context->source, "%u %u %o", &offset, &bytes, &permissions) != 3)
		return -EINVAL;
	super->s_flags |= SB_RDONLY;
	super->s_magic = INPUT_MAGIC;
	super->s_op = &input_super_ops;
	super->s_maxbytes = MAX_LFS_FILESIZE;
	super->s_blocksize = PAGE_SIZE;
	super->s_blocksize_bits = PAGE_SHIFT;
	/* For reading ahead. */
	inode = super_setup_bdi(super) ? NULL : new_inode(super);
	if (!inode)
		return -ENOMEM;

	inode->i_ino = 1;
	inode->i_mode = S_IFREG | (permissions & S_IALLUGO);
	inode->i_size = bytes;
	inode->i_blocks = DIV_ROUND_UP(bytes, 512);
	inode->i_private = (void *)(uintptr_t)offset;
	inode->i_fop = &generic_ro_fops;
	inode->i_mapping->a_ops = &input_aops;
	super->s_root = d_make_root(inode);
	return super->s_root ? 0 : -ENOMEM;
}

static int input_get_tree(struct fs_context *context)
{
	return get_tree_nodev(context, input_fill_super);
}

static int input_init_context(struct fs_context *context)
{
	static const struct fs_context_operations ops = { .get_tree = input_get_tree };

	context->ops = &ops;
	return 0;
}

static struct file_system_type input_type = {
	.owner = THIS_MODULE,
	.name = "pinfold-input",
	.init_fs_context = input_init_context,
	.kill_sb = kill_anon_super,
};

static int __init inputs_init(void)
{
	return store_find() ?: register_filesystem(&input_type);
}
module_init(inputs_init);

MODULE_DESCRIPTION("Large input files that stay on the host");
MODULE_LICENSE("GPL");
