/* SPDX-License-Identifier: GPL-2.0-only */
/* What keys.c asks of an architecture with protection keys. */
#ifndef SHREDS_KEYS_H
#define SHREDS_KEYS_H

#include <linux/mm_types.h>

/* The bits of the rights register that close @key. */
u32 shred_arch_key_bits(int key);
/* From now on, Linux is to close these wherever it loads that register for @mm. */
void shred_arch_keep_closed(struct mm_struct *mm, u32 bits);
/* Give the page at @addr this key, if it is mapped. */
void shred_arch_tag_page(struct mm_struct *mm, unsigned long addr, int key);

#endif /* SHREDS_KEYS_H */
