// SPDX-License-Identifier: MIT
// A system call with no function around it. It returns a negative errno, and leaves errno alone.
#ifndef X86_SYSTEM_CALL_H
#define X86_SYSTEM_CALL_H

static inline long system_call(long number, long first, long second, long third, long fourth) {
  register long r10 __asm__("r10") = fourth;

  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third), "r"(r10)
                   : "rcx", "r11", "memory");
  return number;
}

#endif
