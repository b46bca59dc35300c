// SPDX-License-Identifier: MIT
// A system call with no function around it. It returns a negative errno, and leaves errno alone.
#ifndef ARM_SYSTEM_CALL_H
#define ARM_SYSTEM_CALL_H

static inline long system_call(long number, long first, long second, long third, long fourth) {
  register long r0 __asm__("r0") = first, r1 __asm__("r1") = second;
  register long r2 __asm__("r2") = third, r3 __asm__("r3") = fourth;

  // In Thumb code r7 may be the frame pointer, which the compiler will not give up.
  __asm__ volatile("mov ip, r7\n\tmov r7, %[number]\n\tsvc 0\n\tmov r7, ip"
                   : "+r"(r0)
                   : [number] "rI"(number), "r"(r1), "r"(r2), "r"(r3)
                   : "ip", "memory");
  return r0;
}

#endif
