// SPDX-License-Identifier: MIT
// The encodings of Armv8.0's A64 instructions that are not Plain, from the Arm Architecture
// Reference Manual, chapter C4. In each table the first row that matches wins.
#pragma once

#include "hw/encoding.h"

namespace pinfold::arm64::encodings {

using enum Instruction::Kind;
using enum Branch;

// Where an encoding names a register, as a mask.
constexpr std::uint32_t kRn = 0x3e0, kRa = 0x7c00, kRm = 0x1f0000;

// clang-format off
constexpr Encoding kA64[] = {
    {0xffffffff, 0xaa0c018c, Marker},                   // orr x12, x12, x12
    {0xfc000000, 0x14000000, Plain, Jump},
    {0xfc000000, 0x94000000, Plain, Call},
    {0xff000000, 0x54000000, Plain, Jump, 0, true},     // b.cond
    {0x7c000000, 0x34000000, Plain, Jump, 0, true},     // cbz, cbnz, tbz, tbnz
    {0xfffffc1f, 0xd61f0000, Plain, IndirectJump},      // br
    {0xfffffc1f, 0xd63f0000, Plain, IndirectCall},      // blr
    {0xfffffc1f, 0xd65f0000, Plain, Return},
    {0xffffffff, 0xd69f03e0, ExceptionReturn},          // eret

    {0xfffff0ff, 0xd503309f, CompletionBarrier},        // dsb
    {0xfffff0ff, 0xd50330bf, MemoryBarrier},            // dmb
    {0xfffff0ff, 0xd50330df, InstructionBarrier},       // isb
    {0xfffff01f, 0xd503201f, Nothing},                  // nop, and the other hints
    {0xfffff0df, 0xd50340df, Plain},                    // msr daifset, daifclr
    {0xffffffe0, 0xd50b7420, Plain},                    // dc zva, which is a store
    {0xfff8f000, 0xd5087000, CacheMaintenance},         // dc, ic, at
    {0xfff8f000, 0xd5088000, Plain},                    // tlbi, the translation registers and
    {0xfffff000, 0xd5182000, Plain},                    //   POR_EL0 are paid for when the core
    {0xffffffe0, 0xd51ba280, Plain},                    //   hears of the write
    {0xfff8f000, 0xd5184000, Plain},                    // msr of PSTATE, SPSR, ELR, SP_EL0, FPCR
    {0xfff8f000, 0xd518d000, Plain},                    // msr of a thread's pointers
    {0xfff00000, 0xd5100000, SystemWrite},              // any other msr

    {0x3f408000, 0x08008000, MemoryBarrier},            // stlr and stlxr wait for earlier stores

    {0x7fe0ffe0, 0x2a0003e0, Move},                     // mov
    {0x7fe0f800, 0x1ac00800, Divide},                   // udiv, sdiv
    {0x7fe0f000, 0x1ac02000, Plain, None, kRn},         // a shift by a register
    {0x7fe0e000, 0x1ac04000, Multiply},                 // crc32
    {0x1f007c00, 0x1b007c00, Multiply},                 // mul, umull, umulh
    {0x1f000000, 0x1b000000, Multiply, None, kRa},      // madd, msub, umaddl
    {0x1f800000, 0x13000000, Plain, None, kRn},         // shifts, extensions and bit fields
    {0x1f800000, 0x13800000, Plain, None, kRn},         // extr, ror
    {0x1fe00000, 0x1a400000, Plain, None, 0, true},     // ccmp, ccmn
    {0x1fe00000, 0x1a800000, Plain, None, 0, true},     // csel, cset
    {0x1f20fc00, 0x0b000000, Plain},                    // arithmetic on registers
    {0x1f00fc00, 0x0a000000, Plain},                    // logic on registers
    {0x1f207c00, 0x0b206000, Plain},                    // on sp, with nothing to extend
    {0x1e000000, 0x0a000000, Shifted, None, kRm},

    {0x5f20fc00, 0x1e201800, FloatingDivide},           // fdiv
    {0x5f3ffc00, 0x1e21c000, FloatingDivide},           // fsqrt
    {0x5f207c00, 0x1e200800, FloatingMultiply},         // fmul, fnmul
    {0x5f000000, 0x1f000000, MultiplyThenAdd},          // fmadd, fmsub
    {0x5f3e7c00, 0x1e204000, Vector},                   // fmov, fabs
    {0x5f26fc00, 0x1e260000, Vector},                   // fmov, to or from an integer register
    {0x5f000000, 0x1e000000, Floating},                 // other scalar arithmetic
};

// Advanced SIMD arithmetic, on vectors or on one element. Scalar floating point has the same bits,
// but for bit 30.
constexpr bool is_simd(std::uint32_t bits) {
  return (bits & 0x0e000000) == 0x0e000000 && (bits & 0x50000000) != 0x10000000;
}

constexpr Encoding kSimd[] = {
    {0xff3e0c00, 0x4e280800, Crypto},                   // aes
    {0xff208c00, 0x5e000000, Crypto},                   // sha
    {0xff3e0c00, 0x5e280800, Crypto},
    {0xbfe08c00, 0x0e000000, Lookup},                   // tbl, tbx
    {0x2fa0fc00, 0x2e20fc00, FloatingDivide},           // fdiv
    {0x2fbffc00, 0x2ea1f800, FloatingDivide},           // fsqrt
    {0x2f20fc00, 0x0e20cc00, MultiplyThenAdd},          // fmla, fmls
    {0x0fa0fc00, 0x0e20dc00, FloatingMultiply},         // fmul
    {0x0f20c400, 0x0e20c400, Floating},
    {0x0f20f400, 0x0e209400, FloatingMultiply},         // mul, mla of integers
    {0x0f208c00, 0x0e208000, FloatingMultiply},         // smull, smlal, pmull
    {0x0f80b400, 0x0f801000, MultiplyThenAdd},          // fmla by an element
    {0x0f000400, 0x0f000000, FloatingMultiply},         // the rest by an element
    {0x0f3f8c00, 0x0e218800, Floating},                 // conversions and rounding
    {0x00000000, 0x00000000, Vector},
};
// clang-format on

}  // namespace pinfold::arm64::encodings
