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

#elif defined(__x86_64__)

#include <cpuid.h>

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

#endif
