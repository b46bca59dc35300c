/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ASM_X86_ISOLATION_H
#define _ASM_X86_ISOLATION_H

#include <linux/mm_types.h>

/* <asm/tlbflush.h> hides this from modules. */
void flush_tlb_mm_range(struct mm_struct *mm, unsigned long start, unsigned long end,
			unsigned int stride_shift, bool freed_tables);

#endif /* _ASM_X86_ISOLATION_H */
