/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/timing-gen.h"

#ifdef TARGET_AARCH64
#define INTEGERS xregs
#define INTEGER_COUNT 32
#define VECTOR_COUNT 32
#define NAMED_BYTES 16
/* Linux has the top byte ignored, so a program may keep a tag there. */
const unsigned timing_address_bits = 56;
#else
#define INTEGERS regs
/* The last is the PC. */
#define INTEGER_COUNT 15
#define VECTOR_COUNT 16
#define NAMED_BYTES 4
const unsigned timing_address_bits = 64;
#endif
#define NAMES_IN_VECTOR (16 / NAMED_BYTES)

unsigned timing_register_at(size_t offset)
{
    size_t integer = (offset - offsetof(CPUARMState, INTEGERS)) /
                     sizeof_field(CPUARMState, INTEGERS[0]);
    size_t in_vectors = offset - offsetof(CPUARMState, vfp.zregs);
    size_t vector = in_vectors / sizeof(ARMVectorReg);
    size_t part = in_vectors % sizeof(ARMVectorReg) / NAMED_BYTES;

    if (integer < INTEGER_COUNT) {
        return QEMU_TIMING_REG_INTEGER + integer;
    }
    if (vector < VECTOR_COUNT && part < NAMES_IN_VECTOR) {
        return QEMU_TIMING_REG_VECTOR + vector * NAMES_IN_VECTOR + part;
    }
    switch (offset) {
    case offsetof(CPUARMState, NF):
    case offsetof(CPUARMState, ZF):
    case offsetof(CPUARMState, CF):
    case offsetof(CPUARMState, VF):
        return QEMU_TIMING_REG_FLAGS;
    }
    return QEMU_TIMING_REG_OTHER;
}
