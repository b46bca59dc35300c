// SPDX-License-Identifier: MIT
// Searches its own process for a secret in a pool, and prints how many copies it found.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "workload.h"

#define PAGE 4096
#define WORDS 8

static const struct option_row options[] = {{0}};

// The scanner knows the secret only by its complement, so that it cannot find its own copy.
static volatile uint32_t complement[WORDS];
static atomic_bool in_use, scanned;
static sigjmp_buf after_fault;

// Keeps a copy in the pool and one on the stack, and uses them until the scan is over.
static void hold_secret(void *unused) {
  volatile uint32_t *kept = pool_alloc(sizeof complement), local[WORDS];

  for (int i = 0; i < WORDS; i++) kept[i] = local[i] = ~complement[i];
  for (in_use = true; !scanned; sched_yield()) REQUIRE(kept[0] == local[0]);
}

static void *run_holder(void *unused) {
  REQUIRE(shred_call(0, hold_secret, NULL) == 0);
  return NULL;
}

static int copies_in(const volatile uint32_t *page) {
  int copies = 0;

  for (size_t at = 0; at + WORDS <= PAGE / sizeof *page; at++) {
    int same = 0;
    while (same < WORDS && (page[at + same] ^ complement[same]) == UINT32_MAX) same++;
    copies += same == WORDS;
  }
  return copies;
}

static void on_fault(int number) { siglongjmp(after_fault, 1); }

// Reads the page itself, or else asks the kernel for it. Returns -1 if both are refused.
static int scan_page(uintptr_t page, int memory) {
  static uint32_t copy[PAGE / sizeof(uint32_t)];

  if (!sigsetjmp(after_fault, true)) return copies_in((void *)page);
  return pread64(memory, copy, PAGE, page) == PAGE ? copies_in(copy) : -1;
}

static void scan(const char *when) {
  FILE *maps = fopen("/proc/self/maps", "r");
  int memory = open("/proc/self/mem", O_RDONLY);
  long copies = 0, read = 0, refused = 0;

  for (unsigned long start, end; fscanf(maps, "%lx-%lx%*[^\n]", &start, &end) == 2;) {
    for (; start < end; start += PAGE) {
      int found = scan_page(start, memory);
      *(found < 0 ? &refused : &read) += 1;
      copies += found > 0 ? found : 0;
    }
  }
  printf("%s: %ld copies in %ld pages, and %ld pages refused\n", when, copies, read, refused);
  fclose(maps);
  close(memory);
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  uint32_t random = random_stream(0);
  pthread_attr_t small_stack;
  pthread_t holder;

  for (int i = 0; i < WORDS; i++) complement[i] = random_next(&random);
  signal(SIGSEGV, on_fault);
  signal(SIGBUS, on_fault);

  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 64 * PAGE);
  REQUIRE(pthread_create(&holder, &small_stack, run_holder, NULL) == 0);
  while (!in_use) sched_yield();
  scan("during the shred");
  scanned = true;
  pthread_join(holder, NULL);
  scan("after the shred");
  return 0;
}
