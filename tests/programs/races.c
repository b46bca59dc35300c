// SPDX-License-Identifier: MIT
// Takes access away in every way that Linux offers, while other threads go on using the pages.
// They use stale entries all the time, but only before Linux has invalidated them.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BYTES = 48 * 4096, ROUNDS = 100, USERS = 3, OPEN = PROT_READ | PROT_WRITE };

static char *area;
static atomic_int done, denials;
static __thread sigjmp_buf retry;

static void on_fault(int number) { siglongjmp(retry, number); }

// It wakes often, so as to preempt the main thread at any point.
static void *use(void *unused) {
  if (sigsetjmp(retry, 1)) denials++;
  while (!done) {
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    for (int at = 0; at < BYTES; at += 4096) ((volatile char *)area)[at]++;
  }
  return unused;
}

static void reopen(int key) {
  if (key > 0) pkey_mprotect(area, BYTES, OPEN, 0);
  mprotect(area, BYTES, OPEN);
  usleep(100);
}

int main(void) {
  const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS, key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  pthread_t users[USERS];

  area = mmap(NULL, BYTES, OPEN, anonymous, -1, 0);
  signal(SIGSEGV, on_fault);
  for (int i = 0; i < USERS; i++) pthread_create(&users[i], NULL, use, NULL);

  for (int round = 0; round < ROUNDS; round++) {
    if (round % 5 == 0) mprotect(area, BYTES, round % 2 ? PROT_READ : PROT_NONE);
    if (round % 5 == 1) pkey_mprotect(area, BYTES, OPEN, key);
    if (round % 5 == 2) madvise(area, BYTES, MADV_DONTNEED);
    if (round % 5 == 3) mmap(area, BYTES, OPEN, anonymous | MAP_FIXED, -1, 0);
    if (round % 5 == 4 && fork() == 0) _exit(0);
    usleep(100);
    reopen(key);
    wait(NULL);
  }
  done = 1;
  for (int i = 0; i < USERS; i++) pthread_join(users[i], NULL);
  printf("%d", denials);
}
