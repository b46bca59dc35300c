// SPDX-License-Identifier: MIT
// Has Linux age pages, which it does without an invalidation, and then take them away. Meanwhile a
// thread that has no TLS of its own reads them. Prints how often it did.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, BYTES = 8 * PAGE, ROUNDS = 30 };

static volatile char *pages;
static volatile int reads, stop;
static char stack[1 << 16];

static void move_to(int core) {
  cpu_set_t set = {0};

  CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

static int read_on(void *unused) {
  (void)unused;
  move_to(1);
  while (!stop) {
    (void)pages[reads++ * PAGE % BYTES];
    getppid();
  }
  return 0;
}

static void write_all(void) {
  for (int at = 0; at < BYTES; at += PAGE) pages[at] = 1;
}

int main(void) {
  const int references = open("/proc/self/clear_refs", O_WRONLY);
  const int shared = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;

  move_to(0);
  pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  clone(read_on, stack + sizeof stack, shared, NULL);
  usleep(1000);
  for (int round = 0; round < ROUNDS; round++) {
    for (int advice = 0; advice < 3; advice++) {
      write_all();
      if (write(references, "1", 1) != 1) return 1;
      if (round % 2) write_all();
      if (madvise((void *)pages, BYTES, (int[]){MADV_DONTNEED, MADV_FREE, MADV_COLD}[advice])) {
        return 1;
      }
    }
  }
  stop = 1;
  printf("%d\n", reads);
}
