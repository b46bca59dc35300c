// SPDX-License-Identifier: MIT
// A system call with no function around it. It returns a negative errno, and leaves errno alone.
#ifndef ARM64_SYSTEM_CALL_H
#define ARM64_SYSTEM_CALL_H

static inline long system_call(long number, long first, long second, long third, long fourth) {
  register long x0 __asm__("x0") = first, x1 __asm__("x1") = second, x2 __asm__("x2") = third;
  register long x3 __asm__("x3") = fourth, x8 __asm__("x8") = number;

  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
  return x0;
}

#endif
