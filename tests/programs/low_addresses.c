// SPDX-License-Identifier: MIT
// Uses the virtual addresses that are also RAM's physical ones, and so those of page tables, while
// two processes take turns on a core.
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __arm__
#define START 0x40000000
#else
#define START 0x1000000
#endif
#define BYTES (64 << 20)
#define PAGE 4096

int main(void) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  const volatile char *zeros = mmap((void *)START, BYTES, PROT_READ, flags, -1, 0);
  int sum = 0, status;

  if (zeros == MAP_FAILED) return 2;
  const pid_t child = fork();

  for (int at = 0; at < BYTES; at += PAGE) {
    sum += zeros[at];
    if (at % (256 * PAGE) == 0) sched_yield();
  }
  return sum || (child && (wait(&status) != child || status));
}
