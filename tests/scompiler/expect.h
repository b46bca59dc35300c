// SPDX-License-Identifier: MIT
// For programs that check themselves in the guest.
#pragma once

#include <errno.h>
#include <shred.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)

static inline void expect(bool holds, const char *text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, text);
  exit(1);
}

// Asks the kernel, which refuses what the thread could not read.
static inline bool is_hidden(const void *address) {
  return access(address, F_OK) && errno == EFAULT;
}

// What the optimiser and the flow checks cannot see through.
static inline void *opaque(const void *pointer) {
  __asm__("" : "+r"(pointer));
  return (void *)pointer;
}

// The wait status of a child that runs `body`, which leaves its standard error in `said`.
static inline int outcome(void (*body)(bool), bool bad, char said[256]) {
  int ends[2], status;

  EXPECT(!pipe(ends));
  fflush(stdout);
  if (!fork()) {
    dup2(ends[1], STDERR_FILENO);
    body(bad);
    _exit(0);
  }
  close(ends[1]);
  wait(&status);
  said[read(ends[0], said, 255)] = 0;
  close(ends[0]);
  return status;
}

// body(true) must die of the signal, with that reason, and body(false) must finish.
#define EXPECT_STOP(body, number, reason) expect_stop(body, #body, number, reason)

static inline void expect_stop(void (*body)(bool), const char *name, int number,
                               const char *reason) {
  for (int bad = 0; bad < 2; bad++) {
    char said[256];
    int status = outcome(body, bad, said);
    if (bad ? WIFSIGNALED(status) && WTERMSIG(status) == number && strstr(said, reason) : !status) {
      continue;
    }
    fprintf(stderr, "%s(%d): status %#x: %s\n", name, bad, status, said);
    exit(1);
  }
}
