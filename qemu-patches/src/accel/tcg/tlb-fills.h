/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What has entered a CPU's soft TLB since it was last flushed as a whole.
 *
 * Guests that isolate memory by tag (an Arm domain, an x86 protection key)
 * close tags and invalidate pages all the time. This record lets both be done
 * without flushing, or even visiting, the jump cache and the unrelated entries.
 * It may name pages that have since been evicted, and never omits one.
 */
#ifndef ACCEL_TCG_TLB_FILLS_H
#define ACCEL_TCG_TLB_FILLS_H

#include "qemu/bitmap.h"

#define TLB_TAGS 16
#define TLB_TAG_LOG_PAGES 256
#define TLB_CODE_FILTER_BITS 4096

typedef struct CPUTLBFills {
    /* Tags with too many pages to log, or with code in the jump cache. */
    uint16_t unlogged_tags;
    uint16_t logged[TLB_TAGS];
    DECLARE_BITMAP(code_filter, TLB_CODE_FILTER_BITS);
    /* For each MMU index, since its table last grew. */
    unsigned count[NB_MMU_MODES];
    /* Each is a page address, with the MMU index in its low bits. */
    vaddr log[TLB_TAGS][TLB_TAG_LOG_PAGES];
} CPUTLBFills;

static inline void tlb_fills_reset(CPUTLBFills *fills)
{
    memset(fills, 0, offsetof(CPUTLBFills, log));
}

static inline unsigned tlb_fills_code_bit(vaddr page)
{
    vaddr number = page >> TARGET_PAGE_BITS;

    return (number ^ (number >> 12)) % TLB_CODE_FILTER_BITS;
}

static inline void tlb_fills_record(CPUTLBFills *fills, vaddr page,
                                    int mmu_idx, unsigned tag, bool code)
{
    if (code) {
        set_bit(tlb_fills_code_bit(page), fills->code_filter);
    }
    if (code || fills->logged[tag] == TLB_TAG_LOG_PAGES) {
        fills->unlogged_tags |= 1 << tag;
    } else {
        fills->log[tag][fills->logged[tag]++] = page | mmu_idx;
    }
}

/* Can the jump cache hold a block that touches @page? */
static inline bool tlb_fills_may_be_code(const CPUTLBFills *fills, vaddr page)
{
    return test_bit(tlb_fills_code_bit(page), fills->code_filter);
}

#endif
