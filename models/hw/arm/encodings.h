// SPDX-License-Identifier: MIT
// The encodings of instructions that are not Plain, from the ARMv7-A Architecture Reference Manual,
// chapters A5 to A7. In each table the first row that matches wins.
#pragma once

#include "hw/encoding.h"

namespace pinfold::arm::encodings {

using enum Instruction::Kind;
using enum Branch;

// Where an encoding names a register, as a mask.
constexpr std::uint32_t kRm = 0xf, kLowRm = 0x38, kRa = 0xf000, kRn = 0xf0000;

// clang-format off
constexpr Encoding kA32[] = {
    {0xffffffff, 0xe18cc00c, Marker},                   // orr r12, r12, r12
    {0xfffffff0, 0xf57ff040, CompletionBarrier},        // dsb
    {0xfffffff0, 0xf57ff050, MemoryBarrier},            // dmb
    {0xfffffff0, 0xf57ff060, InstructionBarrier},       // isb
    {0xfe000000, 0xfa000000, Plain, Call},              // blx label
    {0xfe50ffff, 0xf8100a00, ExceptionReturn},          // rfe
    {0xfff10020, 0xf1000000, SystemWrite},              // cps
    {0xf0000000, 0xf0000000, Plain},                    // the rest that has no condition
    {0x0f000000, 0x0a000000, Plain, Jump},
    {0x0f000000, 0x0b000000, Plain, Call},
    {0x0fffffff, 0x012fff1e, Plain, Return},            // bx lr
    {0x0fffffff, 0x01a0f00e, Plain, Return},            // mov pc, lr
    {0x0fffffff, 0x049df004, Plain, Return},            // pop {pc}
    {0x0ffffff0, 0x012fff10, Plain, IndirectJump},      // bx
    {0x0ffffff0, 0x012fff30, Plain, IndirectCall},      // blx
    {0x0e508000, 0x08508000, ExceptionReturn},          // ldm {..., pc}^
    {0x0e1f8000, 0x081d8000, Plain, Return},            // ldm sp, {..., pc}
    {0x0e108000, 0x08108000, Plain, IndirectJump},      // ldm {..., pc}
    {0x0fd0f0f0, 0x0710f010, Divide},                   // sdiv, udiv
    {0x0f800010, 0x07000010, Multiply},                 // the signed ones among the media's
    {0x0f800010, 0x06800010, Plain, None, kRm},         // extend, pack, saturate, reverse
    {0x0f800010, 0x07800010, Plain, None, kRm},         // bit fields
    {0x0e000010, 0x06000010, Plain},                    // other media instructions
    {0x0c10f000, 0x0410f000, Plain, IndirectJump},      // ldr pc
    {0x0f2000f0, 0x00200090, Multiply, None, kRa},      // mla, mls, umlal, smlal
    {0x0ff000f0, 0x00400090, Multiply, None, kRa},      // umaal
    {0x0f0000f0, 0x00000090, Multiply},
    {0x0e000090, 0x00000090, Plain},                    // halfword, dual and exclusive accesses
    {0x0f900090, 0x01000080, Multiply},                 // of halfwords
    {0x0db1f000, 0x0121f000, SystemWrite},              // msr, to the control field
    {0x0d900000, 0x01000000, Plain},                    // other msr, movw, movt, clz, hints
    {0x0c10f000, 0x0010f000, ExceptionReturn},          // movs pc, subs pc
    {0x0c00f000, 0x0000f000, Plain, IndirectJump},      // arithmetic on pc
    {0x0e000ff0, 0x00000000, Plain},                    // arithmetic on registers
    {0x0fe00000, 0x01a00000, Plain, None, kRm},         // a shift alone
    {0x0e000000, 0x00000000, Shifted, None, kRm},
};

// These have one encoding in A32 and T32.
constexpr Encoding kCoprocessor[] = {
    {0x0fb00e50, 0x0e800a00, FloatingDivide},           // vdiv
    {0x0fbf0ed0, 0x0eb10ac0, FloatingDivide},           // vsqrt
    {0x0fa00e10, 0x0e000a00, MultiplyThenAdd},          // vmla, vnmla
    {0x0fb00e10, 0x0e200a00, FloatingMultiply},         // vmul
    {0x0fb00e10, 0x0e900a00, MultiplyThenAdd},          // vfnma
    {0x0fb00e10, 0x0ea00a00, MultiplyThenAdd},          // vfma
    {0x0f000e10, 0x0e000a00, Floating},                 // other VFP arithmetic
    {0x0f1f0f10, 0x0e070f10, CacheMaintenance},         // mcr p15, c7
    {0x0f1e0f10, 0x0e020f10, Plain},                    // c2 and c3, c8 and CONTEXTIDR are paid
    {0x0f1f0f10, 0x0e080f10, Plain},                    //   for when the core hears of the write
    {0x0fff0fff, 0x0e0d0f30, Plain},
    {0x0f100f10, 0x0e000f10, SystemWrite},              // any other mcr p15
};

// Advanced SIMD arithmetic, by the low 25 bits of its A32 encoding.
constexpr Encoding kSimd[] = {
    {0x1800e10, 0x000c10, MultiplyThenAdd},             // vfma, vmla of floats
    {0xb00b50, 0xa00140, MultiplyThenAdd},              // vmla of floats, by a scalar
    {0x800f10, 0x000d10, FloatingMultiply},             // vmul of floats
    {0x800c00, 0x000c00, Floating},
    {0x800f00, 0x000900, FloatingMultiply},             // vmul, vmla of integers
    {0xb00000, 0xb00000, Vector},
    {0x800850, 0x800800, FloatingMultiply},             // vmull, vmlal
    {0x800050, 0x800040, FloatingMultiply},             // by a scalar
    {0x000000, 0x000000, Vector},
};

constexpr Encoding kT16[] = {
    {0xfe00, 0xde00, Plain},                            // udf, svc
    {0xf000, 0xd000, Plain, Jump, 0, true},             // b<cond>
    {0xf500, 0xb100, Plain, Jump, 0, true},             // cbz, cbnz
    {0xf800, 0xe000, Plain, Jump},
    {0xffff, 0x4770, Plain, Return},                    // bx lr
    {0xff80, 0x4700, Plain, IndirectJump},              // bx
    {0xff80, 0x4780, Plain, IndirectCall},              // blx
    {0xfd87, 0x4487, Plain, IndirectJump},              // add pc, mov pc
    {0xff00, 0xbd00, Plain, Return},                    // pop {..., pc}
    {0xffc0, 0x4340, Multiply},
    {0xff00, 0xb200, Plain, None, kLowRm},              // extend
    {0xffc0, 0x0000, Plain},                            // movs
    {0xf800, 0x1800, Plain},                            // adds, subs
    {0xe000, 0x0000, Plain, None, kLowRm},              // lsls, lsrs, asrs
};

constexpr Encoding kT32[] = {
    {0xffffffff, 0xea4c0c0c, Marker},                   // orr r12, r12, r12
    {0xfffffff0, 0xf3bf8f40, CompletionBarrier},        // dsb
    {0xfffffff0, 0xf3bf8f50, MemoryBarrier},            // dmb
    {0xfffffff0, 0xf3bf8f60, InstructionBarrier},       // isb
    {0xffffff00, 0xf3de8f00, ExceptionReturn},          // subs pc, lr
    {0xfb80d000, 0xf3808000, Plain},                    // msr, hints
    {0xf800d000, 0xf0008000, Plain, Jump, 0, true},     // b<cond>
    {0xf800c000, 0xf0008000, Plain, Jump},
    {0xf800c000, 0xf000c000, Plain, Call},              // bl, blx
    {0xfff0ffe0, 0xe8d0f000, Plain, IndirectJump},      // tbb, tbh
    {0xffff8000, 0xe8bd8000, Plain, Return},            // pop {..., pc}
    {0xfe508000, 0xe8108000, Plain, IndirectJump},      // ldm {..., pc}
    {0xffffffff, 0xf85dfb04, Plain, Return},            // pop {pc}
    {0xff70f000, 0xf850f000, Plain, IndirectJump},      // ldr pc
    {0xffd0f0f0, 0xfb90f0f0, Divide},                   // sdiv, udiv
    {0xfff0f0f0, 0xfb00f000, Multiply},                 // mul
    {0xfff000e0, 0xfb000000, Multiply, None, kRa},      // mla, mls
    {0xffd00000, 0xfbc00000, Multiply, None, kRa},      // umlal, smlal, umaal
    {0xff000000, 0xfb000000, Multiply},
    {0xfe0070f0, 0xea000000, Plain},                    // arithmetic on registers
    {0xffef0000, 0xea4f0000, Plain, None, kRm},         // a shift alone
    {0xfe000000, 0xea000000, Shifted, None, kRm},
    {0xff80f0f0, 0xfa00f000, Plain, None, kRn},         // a shift by a register
    {0xfb408000, 0xf3400000, Plain, None, kRn},         // bit fields
};
// clang-format on

}  // namespace pinfold::arm::encodings
