// SPDX-License-Identifier: MIT
// Times one kind of operation after another, alike on a real machine and in a simulator.
//
// It prints a line for each probe: its name, and the nanoseconds of one operation in the quickest
// of --repeats runs. It needs no driver, so it runs on any Linux.
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

#define PAGE 4096
#define LINE 64
// Operations in a turn of a loop.
#define UNROLL 16
// Spelt out, since the compiler sizes its branches by the number of lines.
#define TWICE(text) text "\n" text "\n"
#define SIXTEEN(text) TWICE(TWICE(TWICE(TWICE(text))))
#define FOUR(statement) statement, statement, statement, statement

#ifdef __arm__
#define ARCHITECTURE "arm"
#define FLOAT_REGISTER "w"
#define ADD(to, what) "add " to ", " to ", " what "\n"
#define LOAD "ldr %0, [%0]"
#define STORE "str %0, [%1]\n"
#define MULTIPLY "mul %0, %0, %1"
#define DIVIDE ".arch_extension idiv\nudiv %0, %1, %2"
#define FLOAT_ADD "vadd.f64 %P0, %P0, %P1"
#define FLOAT_DIVIDE "vdiv.f64 %P0, %P0, %P1"
#define JUMP "b 1f\nnop\n.balign 16\n1:"
#define SKIP_IF_ZERO "cmp %0, #0\nbeq 1f\nnop\n1:"
#define MEMORY_BARRIER "dmb ish"
#define COMPLETION_BARRIER "dsb ish"
// More than any main TLB holds.
#define MANY_PAGES 1024
#else
#include <cpuid.h>
#define ARCHITECTURE "x86"
#define FLOAT_REGISTER "x"
#define ADD(to, what) "add " what ", " to "\n"
#define LOAD "mov (%0), %0"
#define STORE "mov %0, (%1)\n"
#define MULTIPLY "imul %1, %0"
#define DIVIDE "mov %1, %%eax\nxor %%edx, %%edx\ndiv %2"
#define FLOAT_ADD "addsd %1, %0"
#define FLOAT_DIVIDE "divsd %1, %0"
#define JUMP "jmp 1f\nnop\n.balign 32\n1:"
#define SKIP_IF_ZERO "test %0, %0\njz 1f\nnop\n1:"
#define MEMORY_BARRIER "lock addl $0, -4(%%rsp)"
#define COMPLETION_BARRIER "mfence"
#define MANY_PAGES 4096
#endif
// More than any first-level TLB holds, and fewer than any main one.
#define SOME_PAGES 128

static long turns = 500, reads = 8 << 10, largest = 4 << 20, repeats = 2;
static char *buffer;
static uint32_t random_state = 1;

static double now(void) {
  struct timespec time;

  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

// `probe` makes UNROLL operations for each of `count` turns.
static void measure(const char *name, void (*probe)(long count), long count) {
  double least = INFINITY;

  for (long i = 0; i < repeats; i++) {
    double start = now();
    probe(count);
    least = fmin(least, now() - start);
  }
  printf("%s %.4f\n", name, least / count / UNROLL);
}

// Defines a probe whose turn is `text`, with `value` as %0 and `operand` as %1.
#define CHAIN(name, text, kind, value, operand)                                 \
  static void name(long count) {                                                \
    __auto_type result = value;                                                 \
    __auto_type other = operand;                                                \
    while (count--) {                                                           \
      __asm__ volatile(SIXTEEN(text) : "+&" kind(result) : kind(other) : "cc"); \
    }                                                                           \
  }

static void *chased = &chased;
static long stored;

CHAIN(add, ADD("%0", "%1"), "r", 1L, 1L)
CHAIN(load, LOAD, "r", chased, 0L)
CHAIN(multiply, MULTIPLY, "r", 1L, 3L)
CHAIN(floating, FLOAT_ADD, FLOAT_REGISTER, 1.0, 0.1)
CHAIN(floating_divide, FLOAT_DIVIDE, FLOAT_REGISTER, 1.1, 1.0000001)
CHAIN(jump, JUMP, "r", 0L, 0L)
// A barrier costs little unless it has a store to wait for.
CHAIN(memory_barrier, STORE MEMORY_BARRIER, "r", 0L, &stored)
CHAIN(completion_barrier, STORE COMPLETION_BARRIER, "r", 0L, &stored)

// Four additions to an operation, none of which needs another.
static void four_adds(long count) {
  long a = 0, b = 0, c = 0, d = 0;

  while (count--) {
    __asm__ volatile(SIXTEEN(ADD("%0", "%4") ADD("%1", "%4") ADD("%2", "%4") ADD("%3", "%4"))
                     : "+&r"(a), "+&r"(b), "+&r"(c), "+&r"(d)
                     : "r"(1L)
                     : "cc");
  }
}

static void divide(long count) {
  for (unsigned quotient; count--;) {
#ifdef __arm__
    __asm__ volatile(SIXTEEN(DIVIDE) : "=&r"(quotient) : "r"(1000000), "r"(37));
#else
    __asm__ volatile(SIXTEEN(DIVIDE) : "=&a"(quotient) : "r"(1000000), "r"(37) : "edx", "cc");
#endif
  }
}

// A branch on a random bit, which goes wrong half of the time.
static void random_branch(long count) {
  uint32_t state = random_state;

  while (count--) {
    uint32_t bits = random_next(&state);
#pragma GCC unroll 16
    for (int i = 0; i < UNROLL; i++) __asm__ volatile(SKIP_IF_ZERO : : "r"(bits & 1 << i) : "cc");
  }
  random_state = state;
}

// A call into a shared library goes through a stub that jumps to an address from memory.
__attribute__((noipa)) static void nothing(void) {}
static void (*volatile resolved)(void) = nothing;
__attribute__((noipa)) static void stub(void) { resolved(); }

static void library_call(long count) {
  while (count--) FOUR(FOUR(stub()));
}

// Linux has kept this call's number, and dropped its code.
static void system_call(long count) {
  while (count--) FOUR(FOUR(syscall(SYS_nfsservctl)));
}

#ifdef __arm__
CHAIN(instruction_barrier, "isb", "r", 0L, 0L)

static int parameter;
static void in_kernel(long count) { REQUIRE(dprintf(parameter, "%ld", count) > 0); }

// All but the first need the module in guest-kernel/probes.
static void measure_own(void) {
  static const char *const privileged[] = {"rights_write", "system_write", "invalidate", NULL};

  measure("instruction_barrier", instruction_barrier, turns);
  for (const char *const *name = privileged; *name; name++) {
    char path[64];

    snprintf(path, sizeof path, "/sys/module/probes/parameters/%s", *name);
    if ((parameter = open(path, O_WRONLY)) >= 0) measure(*name, in_kernel, turns);
  }
}
#else
static unsigned pkru;

static void rights_read(long count) {
  while (count--) __asm__ volatile(SIXTEEN("rdpkru") : "=a"(pkru) : "c"(0) : "edx");
}

static void rights_write(long count) {
  while (count--) __asm__ volatile(SIXTEEN("wrpkru") : : "a"(pkru), "c"(0), "d"(0));
}

static void measure_own(void) {
  unsigned a, b, c, d;

  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(c & bit_OSPKE)) return;
  measure("rights_read", rights_read, turns);
  measure("rights_write", rights_write, turns);
}
#endif

// Each address is random, and waits for the read before it, which gives zero.
static uint32_t read_mask;
static void random_read(long count) {
  uint32_t state = random_state;

  for (long i = count * UNROLL; i; i--) {
    state = state * 1664525 + 1013904223;
    state += buffer[state >> 6 & read_mask];
  }
  random_state = state;
}

// One line in each page, spread over the sets of a cache, and in an order that hides no stride.
static void measure_pages(const char *name, long pages) {
#define PLACE(page) ((void **)(buffer + (page) * PAGE + ((page) + (page) / 64) % 64 * LINE))
  for (long i = 0; i < pages; i++) *PLACE(i) = PLACE((5 * i + 1) % pages);
  chased = PLACE(0);
  measure(name, load, turns + pages / UNROLL);
}

static void measure_memory(void) {
  const long bytes = largest > MANY_PAGES * PAGE ? largest : MANY_PAGES * PAGE;

  buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(buffer != MAP_FAILED);
  // The guest has no huge pages. Where a kernel lacks them, this fails and need not succeed.
  madvise(buffer, bytes, MADV_NOHUGEPAGE);
  for (long at = 0; at < bytes; at += PAGE) *(volatile char *)&buffer[at] = 0;

  for (long size = PAGE; size <= largest; size *= size == PAGE ? 8 : 2) {
    char name[32];

    snprintf(name, sizeof name, "read_%ldK", size >> 10);
    read_mask = size - 1;
    measure(name, random_read, reads / UNROLL);
  }
  measure_pages("some_pages", SOME_PAGES);
  measure_pages("many_pages", MANY_PAGES);
}

// The C library knows these on x86, and gives 0 on ARM.
static void describe(const char *cache, int size, int ways) {
  if (sysconf(size) <= 0 || sysconf(ways) <= 0) return;
  printf("%s.bytes %ld\n%s.ways %ld\n", cache, sysconf(size), cache, sysconf(ways));
}

int main(int argc, char **argv) {
  parse_options(argv, (struct option_row[]){
                          {"turns", &turns, 16, 25000, "of 16 operations, in a run of a probe"},
                          {"reads", &reads, UNROLL, 1 << 30, "in a run of random reads"},
                          {"largest", &largest, PAGE, 64 << 20, "buffer that is read at random"},
                          {"repeats", &repeats, 1, 10000, "runs of each probe"},
                          {0},
                      });
  puts("architecture " ARCHITECTURE);
  describe("l1i", _SC_LEVEL1_ICACHE_SIZE, _SC_LEVEL1_ICACHE_ASSOC);
  describe("l1d", _SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL1_DCACHE_ASSOC);
  describe("l2", _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL2_CACHE_ASSOC);
  describe("l3", _SC_LEVEL3_CACHE_SIZE, _SC_LEVEL3_CACHE_ASSOC);

#define MEASURE(probe, count) measure(#probe, probe, count)
  MEASURE(add, 4 * turns);
  MEASURE(four_adds, turns);
  MEASURE(load, turns);
  MEASURE(multiply, turns);
  MEASURE(divide, turns);
  MEASURE(floating, turns);
  MEASURE(floating_divide, turns);
  MEASURE(jump, turns);
  MEASURE(random_branch, turns);
  MEASURE(library_call, turns);
  MEASURE(system_call, turns / 8);
  MEASURE(memory_barrier, turns);
  MEASURE(completion_barrier, turns);
  measure_own();
  measure_memory();
  return 0;
}
