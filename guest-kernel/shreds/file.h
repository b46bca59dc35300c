/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shred-private files. A regular file belongs to the first shred that opens it,
 * and from then on only shreds of that pool, in that program, can open, read or
 * write it. The owner is kept in an extended attribute, as "POOL /path/of/program",
 * so it lasts as long as the file does.
 */
#ifndef SHREDS_FILE_H
#define SHREDS_FILE_H

#include <linux/fs.h>

/* Both return 0 or a negative errno: -EACCES for a file that is not current's. */
int shred_file_open(struct file *file);
int shred_file_use(struct file *file, bool mapped);

#endif /* SHREDS_FILE_H */
