/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A quicker lookup of the block that follows an A-profile AArch32 branch.
 *
 * The generic helper works out the CPU's whole translation state afresh, which
 * takes a third of the time of code that is heavy with calls. A branch changes
 * only the PC, the instruction set and the IT state, so the rest can be taken
 * from the block that branched.
 */

#include "qemu/osdep.h"
#include "translate.h"
#include "translate-a32.h"
#include "accel/tcg/tb-hash.h"
#include "accel/tcg/tb-jmp-cache.h"
#include "exec/helper-proto-common.h"
#include "system/timing.h"
#include "tcg/tcg-internal.h"

static const void *lookup_after_branch(CPUARMState *env,
                                       const TranslationBlock *from)
{
    CPUState *cpu = env_cpu(env);
    vaddr pc = env->regs[15];
    unsigned hash = tb_jmp_cache_hash_func(pc);
    TranslationBlock *to = qatomic_read(&cpu->tb_jmp_cache->array[hash].tb);
    CPUARMTBFlags flags = arm_tbflags_from_tb(from);

    DP_TBFLAG_AM32(flags, THUMB, env->thumb);
    DP_TBFLAG_AM32(flags, CONDEXEC, env->condexec_bits);

    if (likely(to && cpu->tb_jmp_cache->array[hash].pc == pc &&
               to->flags == flags.flags && to->cs_base == flags.flags2 &&
               tb_cflags(to) == cpu->tcg_cflags &&
               QTAILQ_EMPTY(&cpu->breakpoints))) {
        return to->tc.ptr;
    }
    return helper_lookup_tb_ptr(env);
}

void gen_goto_branch_target(DisasContext *s)
{
    static TCGHelperInfo info = {
        .flags = TCG_CALL_NO_WG_SE,
        .typemask = dh_typemask(ptr, 0) | dh_typemask(env, 1) |
                    dh_typemask(ptr, 2),
    };
    TCGv_ptr code;

    if (!timing_model || arm_dc_feature(s, ARM_FEATURE_M) ||
        s->base.plugin_enabled || (tb_cflags(s->base.tb) & CF_NO_GOTO_PTR)) {
        tcg_gen_lookup_and_goto_ptr();
        return;
    }

    code = tcg_temp_new_ptr();
    tcg_gen_call2(lookup_after_branch, &info, tcgv_ptr_temp(code),
                  tcgv_ptr_temp(tcg_env),
                  tcgv_ptr_temp(tcg_constant_ptr(s->base.tb)));
    tcg_gen_op1(INDEX_op_goto_ptr, TCG_TYPE_PTR, tcgv_ptr_arg(code));
}
