// SPDX-License-Identifier: MIT
// What code that runs in a shred can rely on.
#ifndef SCOMPILER_INSIDE_H
#define SCOMPILER_INSIDE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Whether it is protected memory of the current pool. Under the policy "none", nothing is.
bool shred_owns(const void *address);

// Input is about to be written there. This stops the shred unless that is in the pool.
void shred_receive(const void *to, size_t size);

// Returns a value that may have been loaded from pool data, as one that was computed.
int64_t shred_disclose(int64_t value);

// Prints the reason, and ends the shred with SIGILL.
_Noreturn void shred_stop(const char *why);

// Returns the kernel's own answer, in which an error is a negative errno.
static inline __attribute__((always_inline)) long shred_syscall(long number, long a, long b, long c,
                                                                long d, long e, long f) {
#ifdef __arm__
  register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
  register long r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = f;
  register long r7 __asm__("r7") = number;

  __asm__ volatile("svc 0"
                   : "+r"(r0)
                   : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r7)
                   : "memory");
  return r0;
#elif defined(__x86_64__)
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
#else
#error "This code has not been ported to this architecture"
#endif
}

#endif
