// SPDX-License-Identifier: MIT
// What an entry point finds in its registers. A stub would overwrite them, so this one has none.
#include "probes.h"

// Behind a word that stands for the return entry point: ORs together the registers that hold
// neither an argument nor the stack, stores that at the first argument, and faults at the word.
// x86's SYSRET takes RCX and R11 for the program counter and the flags.
extern const char bare[], bare_entry[], bare_end[];
__asm__(
    ".pushsection .text\n"
    ".balign 4\n"
    "bare: .long 0\n"
    ".type bare_entry, %function\n"
#ifdef __arm__
    ".arm\n"
    "bare_entry:\n"
    ".irp each, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12, lr\n"
    "orr r2, r2, \\each\n"
    ".endr\n"
    "str r2, [r0]\n"
    "adr r0, bare\n"
    "str r2, [r0]\n"
    ".thumb\n"
#elif defined(__x86_64__)
    "bare_entry:\n"
    ".irp each, rbx, rdx, rbp, r8, r9, r10, r12, r13, r14, r15\n"
    "or %\\each, %rax\n"
    ".endr\n"
    "mov %rax, (%rdi)\n"
    "mov %eax, bare(%rip)\n"
#endif
    "bare_end:\n"
    ".popsection");

static struct salus_layout layout;

static void jump_to_the_original(void *seen) { ((salus_function *)bare_entry)(seen); }
static void jump_in(void *seen) { salus_entry(&layout, 0)(seen); }
static void call_in(void *seen) { salus_call(&layout, 0, seen, NULL); }

static long registers_after(void (*enter)(void *), const void *code) {
  long seen = -1;

  CHECK(fault_in(enter, &seen) == code && seen != -1);
  return seen;
}

CASE(129, entry_registers, "an entry point finds none of its caller's integer registers") {
  layout.shape = (struct salus_shape){.public_bytes = bare_end - bare,
                                      .stack_bytes = PAGE,
                                      .stack_count = 1,
                                      .entry_count = 1,
                                      .entries = {bare_entry - bare}};
  CHECK(salus_create(&layout, bare) > 0);
  CHECK(registers_after(jump_to_the_original, bare) != 0);
  CHECK(registers_after(jump_in, (void *)layout.start) == 0);
  CHECK(registers_after(call_in, (void *)layout.start) == 0);
}
