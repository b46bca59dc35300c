// SPDX-License-Identifier: MIT
// The in-process agent: rendezvous at shared memory without entering the monitor.
#ifndef MVEE_AGENT_H
#define MVEE_AGENT_H

#include <stddef.h>

#include "../common/protocol.h"

#define EXPORTED __attribute__((visibility("default")))

// All 0 without a monitor.
extern EXPORTED struct setup mvee_setup;

// The C library's own functions.
struct libc {
  void *(*memmove)(void *, const void *, size_t);
  void *(*memset)(void *, int, size_t);
  void *(*memchr)(const void *, int, size_t);
  int (*memcmp)(const void *, const void *, size_t);
  int (*strcmp)(const char *, const char *);
  size_t (*strlen)(const char *);
};
extern struct libc libc;

// One piece, or one operand. Up to MAX_OPERAND bytes, they use no vector register.
void agent_read(void *to, const void *shared, size_t bytes);
void agent_write(void *shared, const void *from, size_t bytes);

// A redirected instruction runs between these two, on the copy of its operand that the first
// returns. If the second returns false, someone else got in before an update: run it again.
EXPORTED void *mvee_open(void *shared, uint32_t how);
EXPORTED bool mvee_close(void);

// The same for a patched instruction, with the cell for arguments. They keep every register.
void patched_open(void), patched_close(void);
// For a patched system call. It sets %rcx to 0 if it has made the call, and %rax to the result.
void patched_call(void);

// As patched-entries.S lays it out.
struct frame {
  uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax;
  uint64_t flags, return_address;
};

long ask_monitor(enum request request, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e);

#endif
