/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x86 keeps its translation state at hand, so only the rest is saved here. */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "helper-tcg.h"
#include "accel/tcg/branch-lookup.h"

static const void *lookup_after_branch(CPUX86State *env,
                                       const TranslationBlock *from)
{
    uint64_t cs_base;
    uint32_t flags;
    vaddr pc;

    cpu_get_tb_cpu_state(env, &pc, &cs_base, &flags);
    return branch_lookup(env, pc, cs_base, flags);
}

void gen_goto_branch_target(const DisasContextBase *db)
{
    branch_lookup_gen(db, lookup_after_branch);
}
