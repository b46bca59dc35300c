// SPDX-License-Identifier: MIT
// The encodings are those that GNU as gives.
#include <gtest/gtest.h>

#include "hw/arm64/decoder.h"

namespace pinfold::arm64 {
namespace {

using enum Instruction::Kind;
using enum Branch;

Instruction decoded(std::uint32_t bits) {
  Step step;
  decode(std::bit_cast<std::array<std::uint8_t, 4>>(bits), step);
  return step.instruction;
}

constexpr struct {
  const char* text;
  std::uint32_t bits;
  Instruction::Kind kind;
  Branch branch = None;
  bool conditional = false;
  Register shifted = kNoRegister, accumulator = kNoRegister;
} kExamples[] = {
    {"add x0, x1, x2", 0x8b020020, Plain},
    {"add x0, x1, #4", 0x91001020, Plain},
    {"add sp, sp, x2", 0x8b2263ff, Plain},
    {"eor w0, w1, w2", 0x4a020020, Plain},
    {"ldr x0, [x1, x2, lsl #3]", 0xf8627820, Plain},
    {"stp x29, x30, [sp, #-16]!", 0xa9bf7bfd, Plain},
    {"ldr q0, [x1]", 0x3dc00020, Plain},
    {"ldar x0, [x1]", 0xc8dffc20, Plain},
    {"ldxr x0, [x1]", 0xc85f7c20, Plain},
    {"svc #0", 0xd4000001, Plain},
    {"mrs x0, tpidr_el0", 0xd53bd040, Plain},
    {"msr daifset, #3", 0xd50343df, Plain},
    {"msr ttbr0_el1, x0", 0xd5182000, Plain},
    {"msr s3_3_c10_c2_4, x0", 0xd51ba280, Plain},
    {"msr elr_el1, x0", 0xd5184020, Plain},
    {"tlbi vale1is, x0", 0xd50883a0, Plain},
    {"dc zva, x0", 0xd50b7420, Plain},
    {"nop", 0xd503201f, Nothing},
    {"mov x0, x1", 0xaa0103e0, Move},
    {"add x0, x1, x2, lsl #3", 0x8b020c20, Shifted, None, false, 2},
    {"add x0, x1, w2, sxtw", 0x8b22c020, Shifted, None, false, 2},
    {"lsl x0, x1, #3", 0xd37df020, Plain, None, false, 1},
    {"ror w0, w1, #7", 0x13811c20, Plain, None, false, 1},
    {"lsr x0, x1, x2", 0x9ac22420, Plain, None, false, 1},
    {"csel x0, x1, x2, eq", 0x9a820020, Plain, None, true},
    {"mul x0, x1, x2", 0x9b027c20, Multiply},
    {"umulh x0, x1, x2", 0x9bc27c20, Multiply},
    {"madd w0, w1, w2, w3", 0x1b020c20, Multiply, None, false, kNoRegister, 3},
    {"sdiv x0, x1, x2", 0x9ac20c20, Divide},
    {"fadd d0, d1, d2", 0x1e622820, Floating},
    {"scvtf d0, x1", 0x9e620020, Floating},
    {"fmov d0, x1", 0x9e670020, Vector},
    {"fmul s0, s1, s2", 0x1e220820, FloatingMultiply},
    {"fmadd d0, d1, d2, d3", 0x1f420c20, MultiplyThenAdd},
    {"fdiv d0, d1, d2", 0x1e621820, FloatingDivide},
    {"fsqrt s0, s1", 0x1e21c020, FloatingDivide},
    {"dc cvau, x0", 0xd50b7b20, CacheMaintenance},
    {"msr vbar_el1, x0", 0xd518c000, SystemWrite},
    {"msr mdscr_el1, x0", 0xd5100240, SystemWrite},
    {"eret", 0xd69f03e0, ExceptionReturn},
    {"isb", 0xd5033fdf, InstructionBarrier},
    {"dmb ishld", 0xd50339bf, MemoryBarrier},
    {"stlr x0, [x1]", 0xc89ffc20, MemoryBarrier},
    {"stlxr w0, x1, [x2]", 0xc800fc41, MemoryBarrier},
    {"dsb ish", 0xd5033b9f, CompletionBarrier},
    {"b .", 0x14000000, Plain, Jump},
    {"b.ne .", 0x54000001, Plain, Jump, true},
    {"cbz x0, .", 0xb4000000, Plain, Jump, true},
    {"tbnz x0, #40, .", 0xb7400000, Plain, Jump, true},
    {"bl .", 0x94000000, Plain, Call},
    {"br x0", 0xd61f0000, Plain, IndirectJump},
    {"blr x0", 0xd63f0000, Plain, IndirectCall},
    {"ret", 0xd65f03c0, Plain, Return},
};

constexpr struct {
  const char* text;
  std::uint32_t bits;
  Instruction::Kind kind;
  std::uint8_t bytes;
} kVectorExamples[] = {
    {"add v0.4s, v1.4s, v2.4s", 0x4ea28420, Vector, 16},
    {"eor v0.8b, v1.8b, v2.8b", 0x2e221c20, Vector, 8},
    {"add d0, d1, d2", 0x5ee28420, Vector, 8},
    {"dup v0.16b, w1", 0x4e010c20, Vector, 16},
    {"movi v0.2d, #0", 0x6f00e400, Vector, 16},
    {"ushr v0.4s, v1.4s, #3", 0x6f3d0420, Vector, 16},
    {"zip1 v0.16b, v1.16b, v2.16b", 0x4e023820, Vector, 16},
    {"mul v0.8h, v1.8h, v2.8h", 0x4e629c20, FloatingMultiply, 16},
    {"umull v0.4s, v1.4h, v2.4h", 0x2e62c020, FloatingMultiply, 8},
    {"fadd v0.2d, v1.2d, v2.2d", 0x4e62d420, Floating, 16},
    {"fmul v0.2d, v1.2d, v2.2d", 0x6e62dc20, FloatingMultiply, 16},
    {"fmla v0.4s, v1.4s, v2.4s", 0x4e22cc20, MultiplyThenAdd, 16},
    {"fmla v0.4s, v1.4s, v2.s[1]", 0x4fa21020, MultiplyThenAdd, 16},
    {"fdiv v0.4s, v1.4s, v2.4s", 0x6e22fc20, FloatingDivide, 16},
    {"aese v0.16b, v1.16b", 0x4e284820, Crypto, 16},
};

TEST(A64, Instructions) {
  for (const auto& each : kExamples) {
    const Instruction expected{.kind = each.kind,
                               .branch = each.branch,
                               .conditional = each.conditional,
                               .shifted = each.shifted,
                               .accumulator = each.accumulator};
    EXPECT_TRUE(decoded(each.bits) == expected) << each.text;
  }
}

// Returns the vector registers that the decoder adds as sources of an instruction that writes v0.
std::vector<unsigned> hidden_sources(std::uint32_t bits) {
  Step step{.results = {{kFirstVector}}};
  decode(std::bit_cast<std::array<std::uint8_t, 4>>(bits), step);
  std::vector<unsigned> found;
  for (const Operand& source : step.sources) found.push_back(source.name - kFirstVector);
  return found;
}

TEST(A64, SourcesThatQemuHides) {
  const struct {
    const char* text;
    std::uint32_t bits;
    std::vector<unsigned> sources;
  } examples[] = {
      {"tbl v0.16b, {v1.16b}, v2.16b", 0x4e020020, {1}},
      {"tbl v0.16b, {v30.16b, v31.16b, v0.16b}, v2.16b", 0x4e0243c0, {30, 31, 0}},
      {"tbx v0.8b, {v1.16b}, v2.8b", 0x0e021020, {1, 0}},
      {"fmla v0.4s, v1.4s, v2.4s", 0x4e22cc20, {0}},
      {"sha256h q0, q1, v2.4s", 0x5e024020, {0}},
      {"sha1su1 v0.4s, v1.4s", 0x5e281820, {0}},
      {"sha1h s0, s1", 0x5e280820, {}},
      {"aesmc v0.16b, v1.16b", 0x4e286820, {}},
      {"zip1 v0.16b, v1.16b, v2.16b", 0x4e023820, {}},
      {"ext v0.16b, v1.16b, v2.16b, #1", 0x6e020820, {}},
  };
  for (const auto& [text, bits, sources] : examples) {
    EXPECT_EQ(hidden_sources(bits), sources) << text;
  }
}

TEST(A64, ALookupHasTheSizeOfItsTable) {
  // tbl v0.16b, {v30.16b, v31.16b, v0.16b}, v2.16b
  const Instruction lookup{.kind = Lookup, .vector_bytes = 16, .table_registers = 3};
  EXPECT_TRUE(decoded(0x4e0243c0) == lookup);
}

TEST(A64, VectorInstructions) {
  for (const auto& [text, bits, kind, bytes] : kVectorExamples) {
    EXPECT_TRUE((decoded(bits) == Instruction{.kind = kind, .vector_bytes = bytes})) << text;
  }
}

TEST(A64, TheMarkerReports) {
  EXPECT_TRUE((decoded(0xaa0c018c) == Instruction{.kind = Marker, .reports = true}));
}

}  // namespace
}  // namespace pinfold::arm64
