/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A quicker lookup of the block that follows a branch.
 *
 * The generic helper works out the CPU's whole translation state afresh, which
 * takes a third of the time of code that is heavy with calls. A target knows
 * how little of that state a branch can change.
 */
#ifndef ACCEL_TCG_BRANCH_LOOKUP_H
#define ACCEL_TCG_BRANCH_LOOKUP_H

#include "accel/tcg/tb-hash.h"
#include "accel/tcg/tb-jmp-cache.h"
#include "exec/helper-proto-common.h"
#include "exec/translator.h"
#include "system/timing.h"
#include "tcg/tcg-op.h"
#include "tcg/tcg-internal.h"

typedef const void *BranchLookup(CPUArchState *env,
                                 const TranslationBlock *from);

static inline const void *branch_lookup(CPUArchState *env, vaddr pc,
                                        uint64_t cs_base, uint32_t flags)
{
    CPUState *cpu = env_cpu(env);
    unsigned hash = tb_jmp_cache_hash_func(pc);
    TranslationBlock *to = qatomic_read(&cpu->tb_jmp_cache->array[hash].tb);

    if (likely(to && cpu->tb_jmp_cache->array[hash].pc == pc &&
               to->flags == flags && to->cs_base == cs_base &&
               tb_cflags(to) == cpu->tcg_cflags &&
               QTAILQ_EMPTY(&cpu->breakpoints))) {
        return to->tc.ptr;
    }
    return helper_lookup_tb_ptr(env);
}

/* In place of tcg_gen_lookup_and_goto_ptr(). */
static inline void branch_lookup_gen(const DisasContextBase *db,
                                     BranchLookup *lookup)
{
    static TCGHelperInfo info = {
        .flags = TCG_CALL_NO_WG_SE,
        .typemask = dh_typemask(ptr, 0) | dh_typemask(env, 1) |
                    dh_typemask(ptr, 2),
    };
    TCGv_ptr code;

    if (!timing_model || db->plugin_enabled ||
        (tb_cflags(db->tb) & CF_NO_GOTO_PTR)) {
        tcg_gen_lookup_and_goto_ptr();
        return;
    }

    code = tcg_temp_new_ptr();
    tcg_gen_call2(lookup, &info, tcgv_ptr_temp(code), tcgv_ptr_temp(tcg_env),
                  tcgv_ptr_temp(tcg_constant_ptr(db->tb)));
    tcg_gen_op1(INDEX_op_goto_ptr, TCG_TYPE_PTR, tcgv_ptr_arg(code));
}

#endif
