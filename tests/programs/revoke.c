// SPDX-License-Identifier: MIT
// Has tests/modules/forgetful take a page away, and says whether a write to it still works.
// The arguments are words: retag or protect, and any of invalidate, evict and migrate.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PAGE = 4096, SLOT = 2 << 20, MORE_THAN_ANY_TLB = 4096 * PAGE };

static char **words;

static int asked(const char *word) {
  for (char **each = words; *each; each++) {
    if (!strcmp(*each, word)) return 1;
  }
  return 0;
}

static void move_to(int core) {
  cpu_set_t set = {0};

  CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

static void on_fault(int number) {
  (void)number;
  _exit(write(STDOUT_FILENO, "denied\n", 7) != 7);
}

int main(int argc, char **argv) {
  words = argv + (argc > 0);
  volatile char *page = aligned_alloc(SLOT, SLOT), *others = malloc(MORE_THAN_ANY_TLB);
  int device = open("/dev/forgetful", O_RDWR);
  int request = asked("retag") << 8 | asked("protect") << 9 | asked("invalidate") << 10;

  signal(SIGSEGV, on_fault);
  printf("%p\n", (void *)page);
  fflush(stdout);
  move_to(1);
  *page = 1;
  if (asked("migrate")) move_to(0);
  if (ioctl(device, request, page)) return 1;
  move_to(1);
  for (int at = 0; asked("evict") && at < MORE_THAN_ANY_TLB; at += PAGE) (void)others[at];
  *page = 2;
  puts("written");
}
