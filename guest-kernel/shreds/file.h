/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shred-private files. The first shred that opens a regular file claims it for its pool. From
 * then on only shreds of that pool, in that program, can open, read or write it.
 *
 * The claim is final if the file looks like a secret's: not everyone may read it, or the shred
 * opens it for writing or with O_EXCL. Any other claim is provisional. It holds while the file's
 * contents go only to that one pool, and then the file is shared.
 *
 * The claim is kept in an extended attribute, so it lasts as long as the file does:
 * "POOL /path/of/program" if it is final, the same after a "?" if it is provisional, or "shared".
 */
#ifndef SHREDS_FILE_H
#define SHREDS_FILE_H

#include <linux/fs.h>

/* Both return 0 or a negative errno: -EACCES for a file that is not current's. */
int shred_file_open(struct file *file);
int shred_file_use(struct file *file, bool mapped);

#endif /* SHREDS_FILE_H */
