/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An A-profile AArch32 branch changes only the PC, the instruction set and the
 * IT state, so the rest can be taken from the block that branched. Without
 * FEAT_BTI, an AArch64 branch changes only the PC.
 */

#include "qemu/osdep.h"
#include "translate.h"
#include "translate-a32.h"
#include "accel/tcg/branch-lookup.h"

static const void *lookup_after_branch(CPUARMState *env,
                                       const TranslationBlock *from)
{
    CPUARMTBFlags flags = arm_tbflags_from_tb(from);

    DP_TBFLAG_AM32(flags, THUMB, env->thumb);
    DP_TBFLAG_AM32(flags, CONDEXEC, env->condexec_bits);
    return branch_lookup(env, env->regs[15], flags.flags2, flags.flags);
}

void gen_goto_branch_target(DisasContext *s)
{
    if (arm_dc_feature(s, ARM_FEATURE_M)) {
        tcg_gen_lookup_and_goto_ptr();
    } else {
        branch_lookup_gen(&s->base, lookup_after_branch);
    }
}

#ifdef TARGET_AARCH64
#include "translate-a64.h"

static const void *lookup_after_a64_branch(CPUARMState *env,
                                           const TranslationBlock *from)
{
    return branch_lookup(env, env->pc, from->cs_base, from->flags);
}

void gen_a64_goto_branch_target(DisasContext *s)
{
    /* A write of PAN or UAO can come this way too, and changes the flags. */
    if (dc_isar_feature(aa64_bti, s) || dc_isar_feature(aa64_pan, s) ||
        dc_isar_feature(aa64_uao, s)) {
        tcg_gen_lookup_and_goto_ptr();
    } else {
        branch_lookup_gen(&s->base, lookup_after_a64_branch);
    }
}
#endif
