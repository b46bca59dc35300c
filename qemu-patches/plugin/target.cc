// SPDX-License-Identifier: GPL-2.0-or-later
#include "target.h"

#include <stdexcept>

#include "hw/arm/decoder.h"
#include "hw/arm/mmu.h"
#include "hw/arm64/decoder.h"
#include "hw/arm64/mmu.h"
#include "hw/x86/decoder.h"
#include "hw/x86/mmu.h"
#include "qemu.h"

namespace pinfold::plugin {
namespace {

// The models and QEMU number registers alike, so control_write() passes them on as they are.
static_assert(QEMU_TIMING_CP15(0, 8, 3, 1) == arm::TLBIMVAIS);
static_assert(QEMU_TIMING_SYSREG(3, 3, 10, 2, 4) == arm64::POR_EL0);
static_assert(+QEMU_TIMING_X86_CR0 == x86::CR0 && +QEMU_TIMING_X86_CR3 == x86::CR3 &&
              +QEMU_TIMING_X86_CR4 == x86::CR4 && +QEMU_TIMING_X86_PKRU == x86::PKRU &&
              +QEMU_TIMING_X86_INVLPG == x86::INVLPG &&
              +QEMU_TIMING_X86_INVPCID == x86::INVPCID_ADDRESS &&
              +QEMU_TIMING_X86_CLFLUSH == x86::CLFLUSH && +QEMU_TIMING_X86_SEND_IPI == x86::ICR &&
              +QEMU_TIMING_X86_PRED_CMD == x86::PRED_CMD);
static_assert(QEMU_TIMING_REG_VECTOR == kFirstVector && QEMU_TIMING_REG_FLAGS == kFlags);

template <typename Kind>
std::unique_ptr<Mmu> make() {
  return std::make_unique<Kind>();
}

Target::Decoder arm_decoder(unsigned code_mode) {
  return std::bind_front(&arm::Decoder::next, arm::Decoder(code_mode & QEMU_TIMING_CODE_THUMB));
}

Target::Decoder arm64_decoder(unsigned) { return arm64::decode; }
Target::Decoder x86_decoder(unsigned) { return x86::decode; }

// Only a DSB of loads and stores does, and not one for this core alone (ARMv7-A, B3.10.1).
bool completes(const Instruction& instruction, unsigned option) {
  constexpr unsigned kOuterShareable = 0b0011, kInnerShareable = 0b1011, kSystem = 0b1111;
  return instruction.kind == Instruction::Kind::CompletionBarrier &&
         (option == kOuterShareable || option == kInnerShareable || option == kSystem);
}

bool arm_completes(const Instruction& instruction, std::span<const std::uint8_t> bytes,
                   unsigned code_mode) {
  const unsigned at = code_mode & QEMU_TIMING_CODE_THUMB ? bytes.size() - 2 : 0;
  return completes(instruction, bytes[at] & 15);
}

bool arm64_completes(const Instruction& instruction, std::span<const std::uint8_t> bytes,
                     unsigned) {
  return completes(instruction, bytes[1] & 15);
}

bool x86_completes(const Instruction&, std::span<const std::uint8_t>, unsigned) { return false; }

constexpr Target kTargets[] = {
    {"arm", {"r0", "r1", "r2"}, make<arm::Mmu>, arm_decoder, arm_completes, kArmLinux, 4},
    {"aarch64",
     {"x0", "x1", "x2"},
     make<arm64::Mmu>,
     arm64_decoder,
     arm64_completes,
     kArm64Linux,
     16},
    {"x86_64", {"rdi", "rsi", "rdx"}, make<x86::Mmu>, x86_decoder, x86_completes, kX86Linux, 16},
};

}  // namespace

const Target& Target::named(std::string_view name) {
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
  }
  throw std::invalid_argument("there are no models for " + std::string(name));
}

}  // namespace pinfold::plugin
