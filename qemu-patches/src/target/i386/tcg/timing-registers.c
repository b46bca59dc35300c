/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/timing-gen.h"

const unsigned timing_address_bits = 64;

unsigned timing_register_at(size_t offset)
{
    size_t integer = (offset - offsetof(CPUX86State, regs)) /
                     sizeof(target_ulong);
    size_t vector = (offset - offsetof(CPUX86State, xmm_regs)) / sizeof(ZMMReg);

    if (integer < CPU_NB_REGS) {
        return QEMU_TIMING_REG_INTEGER + integer;
    }
    if (vector < CPU_NB_REGS) {
        return QEMU_TIMING_REG_VECTOR + vector;
    }
    switch (offset) {
    case offsetof(CPUX86State, cc_dst):
    case offsetof(CPUX86State, cc_src):
    case offsetof(CPUX86State, cc_src2):
        return QEMU_TIMING_REG_FLAGS;
    }
    return QEMU_TIMING_REG_OTHER;
}
