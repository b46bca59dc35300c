// SPDX-License-Identifier: MIT
// What the cases need to know about the architecture.
#ifndef CONFORMANCE_MACHINE_H
#define CONFORMANCE_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "rights.h"

#ifdef __arm__
#define HAS_PRIVATE_CODE true
#define RAM_ADDRESS 0x40000000
// mov r0, #42; bx lr
#define RETURN_42 {0xe3a0002a, 0xe12fff1e}
// Copies the word at `token` into scratch registers of each kind.
#define SPREAD(token)                           \
  __asm__ volatile(                             \
      ".fpu neon\n"                             \
      "ldr r2, [%0]; mov r3, r2; mov r12, r2\n" \
      "vdup.32 q0, r2; vdup.32 q15, r2"         \
      :                                         \
      : "r"(token)                              \
      : "r2", "r3", "r12", "d0", "d1", "memory")
#elif defined(__aarch64__)
#define HAS_PRIVATE_CODE true
#define RAM_ADDRESS 0x40000000
#define TRAP_SIGNAL SIGTRAP
// Linux uses privileged atomics on a futex, and POR_EL0 does not apply to those.
#define FUTEXES_OBEY_KEYS false
// mov w0, #42; ret
#define RETURN_42 {0x52800540, 0xd65f03c0}
#define SPREAD(token)                                  \
  __asm__ volatile(                                    \
      "ldr w2, [%0]; mov w9, w2; mov w17, w2\n"        \
      "dup v0.4s, w2; dup v31.4s, w2; mov v8.s[3], w2" \
      :                                                \
      : "r"(token)                                     \
      : "x2", "x9", "x17", "v0", "v31", "memory")
#elif defined(__x86_64__)
// Keys do not govern execution.
#define HAS_PRIVATE_CODE false
#define RAM_ADDRESS 0x100000
// mov $42, %eax; ret
#define RETURN_42 {0x00002ab8, 0x0000c300}
#define SPREAD(token)                                           \
  __asm__ volatile(                                             \
      "mov (%0), %%r8d; mov %%r8d, %%r9d; mov %%r8d, %%r10d\n"  \
      "vbroadcastss (%0), %%ymm0; vbroadcastss (%0), %%ymm15\n" \
      "movd %%r8d, %%mm0; emms"                                 \
      :                                                         \
      : "r"(token)                                              \
      : "r8", "r9", "r10", "xmm0", "xmm15", "mm0", "memory")
#endif

// What __builtin_trap() raises.
#ifndef TRAP_SIGNAL
#define TRAP_SIGNAL SIGILL
#endif
#ifndef FUTEXES_OBEY_KEYS
#define FUTEXES_OBEY_KEYS true
#endif

struct register_dump {
  uint32_t words[256];  // starting with the result
} __attribute__((aligned(16)));

// Calls shred_call(1, fn, token), and stores the scratch registers as it left them.
void call_and_dump(void *token, void (*fn)(void *), struct register_dump *dump);

// Returns where a signal's frame has the vector registers, and sets `bytes` to their size.
const void *vectors_in_frame(const ucontext_t *frame, size_t *bytes);

// Has the return from a signal handler go to `landing`, on another stack.
void redirect_frame(ucontext_t *frame, void (*landing)(void), void *stack_top);
// Has that return open every key, by the register's value or, on x86, by leaving it out. These
// three do nothing without keys.
void open_keys_in_frame(ucontext_t *frame, bool by_omission);
// By writing the rights register.
void open_all_keys(void);
// As pkey_set(), which glibc has for AArch64 only from 2.41 on.
void set_key(int key, bool closed);

#endif
