/* SPDX-License-Identifier: GPL-2.0-only */
/* Which pool a call site may enter. */
#ifndef SHREDS_SITE_H
#define SHREDS_SITE_H

#include <linux/types.h>

struct shred_pool;
struct shred_space;

/*
 * The pool that the code at @pc calls @number, or an ERR_PTR. A site's first use
 * seals its object. The caller holds no lock.
 */
struct shred_pool *shred_site_pool(struct shred_space *space, unsigned long pc, u64 number);

/* The same in any context, or NULL if there would be more to do than to look it up. */
struct shred_pool *shred_site_known_pool(struct shred_space *space, unsigned long pc,
					 unsigned long number);
void shred_site_destroy_all(struct shred_space *space);

#endif /* SHREDS_SITE_H */
