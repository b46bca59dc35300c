// SPDX-License-Identifier: MIT
#include "machine.h"

#ifdef __arm__

__attribute__((naked, target("arm"))) void call_and_dump(void *token, void (*fn)(void *),
                                                         struct register_dump *dump) {
  __asm__(
      ".fpu neon\n"
      "push {r4, lr}; mov r4, r2; mov r2, r0; mov r0, #1; bl shred_call\n"
      "stmia r4!, {r0-r3, r12}; vstmia r4!, {d0-d15}; vstmia r4!, {d16-d31}\n"
      "pop {r4, pc}");
}

const void *vectors_in_frame(const ucontext_t *frame, size_t *bytes) {
  *bytes = sizeof frame->uc_regspace;
  return frame->uc_regspace;
}

void redirect_frame(ucontext_t *frame, void (*landing)(void), void *stack_top) {
  const uintptr_t thumb_bit = 1 << 5, address = (uintptr_t)landing;
  mcontext_t *saved = &frame->uc_mcontext;

  saved->arm_pc = address & ~1;
  saved->arm_cpsr = (saved->arm_cpsr & ~thumb_bit) | (address & 1 ? thumb_bit : 0);
  saved->arm_sp = (uintptr_t)stack_top;
}

void open_keys_in_frame(ucontext_t *frame, bool by_omission) {}
void open_all_keys(void) {}
void set_key(int key, bool closed) {}

#elif defined(__aarch64__)

#include "signal_frame.h"

#define ALL_KEYS_OPEN 0x77777777UL

__asm__(
    ".text; .globl call_and_dump; call_and_dump:\n"
    "stp x19, x30, [sp, #-16]!; mov x19, x2; mov x2, x0; mov x0, #1; bl shred_call\n"
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n"
    "str x\\n, [x19], #8\n"
    ".endr\n"
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
    "str q\\n, [x19], #16\n"
    ".endr\n"
    ".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
    "str q\\n, [x19], #16\n"
    ".endr\n"
    "ldp x19, x30, [sp], #16; ret");

// They are the first record.
const void *vectors_in_frame(const ucontext_t *frame, size_t *bytes) {
  *bytes = ((const uint32_t *)frame->uc_mcontext.__reserved)[1];
  return frame->uc_mcontext.__reserved;
}

void redirect_frame(ucontext_t *frame, void (*landing)(void), void *stack_top) {
  frame->uc_mcontext.pc = (uintptr_t)landing;
  frame->uc_mcontext.sp = (uintptr_t)stack_top;
}

void open_keys_in_frame(ucontext_t *frame, bool by_omission) { *rights_in(frame) = ALL_KEYS_OPEN; }

static void write_rights(uint64_t rights) {
  __asm__ volatile("msr " POR_EL0 ", %0; isb" : : "r"(rights) : "memory");
}

void open_all_keys(void) { write_rights(ALL_KEYS_OPEN); }

void set_key(int key, bool closed) {
  uint64_t rights;

  __asm__ volatile("mrs %0, " POR_EL0 : "=r"(rights));
  write_rights((rights & ~closing_bits(key)) | (closed ? 0 : opener_of(key)));
}

#elif defined(__x86_64__)

#include <cpuid.h>
#include <sys/mman.h>

#define XSAVE_HEADER 512
#define XSAVE_AVX_END 832
#define XSAVE_PKRU 9

__attribute__((naked)) void call_and_dump(void *token, void (*fn)(void *),
                                          struct register_dump *dump) {
  __asm__(
      "push %rbx; mov %rdx, %rbx; mov %rdi, %rdx; mov $1, %edi; call shred_call\n"
      ".irp reg, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp\n"
      "mov %\\reg, (%rbx); lea 8(%rbx), %rbx\n"
      ".endr\n"
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
      "vextractf128 $1, %ymm\\n, (%rbx); lea 16(%rbx), %rbx\n"
      ".endr\n"
      "fxsave (%rbx); pop %rbx; ret");
}

const void *vectors_in_frame(const ucontext_t *frame, size_t *bytes) {
  *bytes = XSAVE_AVX_END;
  return frame->uc_mcontext.fpregs;
}

void redirect_frame(ucontext_t *frame, void (*landing)(void), void *stack_top) {
  frame->uc_mcontext.gregs[REG_RIP] = (uintptr_t)landing;
  // As after a call.
  frame->uc_mcontext.gregs[REG_RSP] = (uintptr_t)stack_top - 8;
}

void open_keys_in_frame(ucontext_t *frame, bool by_omission) {
  char *state = (char *)frame->uc_mcontext.fpregs;
  unsigned size, offset, unused;

  __cpuid_count(0xd, XSAVE_PKRU, size, offset, unused, unused);
  if (by_omission) {
    *(uint64_t *)(state + XSAVE_HEADER) &= ~(1 << XSAVE_PKRU);
  } else {
    __builtin_memset(state + offset, 0, size);
  }
}

void open_all_keys(void) { __asm__ volatile("wrpkru" : : "a"(0), "c"(0), "d"(0) : "memory"); }
void set_key(int key, bool closed) { pkey_set(key, closed ? PKEY_DISABLE_ACCESS : 0); }

#endif
