/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An A-profile AArch32 branch changes only the PC, the instruction set and the
 * IT state, so the rest can be taken from the block that branched.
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
