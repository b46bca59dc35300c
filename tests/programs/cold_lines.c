// SPDX-License-Identifier: MIT
// Each region touches 1,000 cache lines in its own way. On gem5 no cache holds them beforehand.
#include <pinfold/region.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define LINES 1000
#define LINE_BYTES 64

struct line {
  _Alignas(LINE_BYTES) int word;
};

#define TOUCH(name, index, access)          \
  do {                                      \
    pinfold_region_begin(name);             \
    for (unsigned i = 0; i < LINES; i++) {  \
      volatile int *word = &at[index].word; \
      access;                               \
    }                                       \
    pinfold_region_end(name);               \
    at += 1024;                             \
  } while (0)

// The stride changes at every step, so a prefetcher finds no pattern. No line comes twice.
#define SCATTERED (i * (i + 1) / 2 % 1024)

// A timer tick misses hundreds of times. All of the regions fit between two of them.
static void sleep_until_tick(void) {
  struct timespec tick, until;

  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  clock_gettime(CLOCK_MONOTONIC, &until);
  until.tv_nsec += tick.tv_nsec - until.tv_nsec % tick.tv_nsec;
  until.tv_sec += until.tv_nsec / 1000000000;
  until.tv_nsec %= 1000000000;
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

int main(void) {
  // The kernel clears each page through the caches. The pages that come later push out the first.
  const size_t bytes = 4 << 20;
  struct line *at =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (at == MAP_FAILED) return 1;

  sleep_until_tick();
  TOUCH("load", SCATTERED, (void)*word);
  TOUCH("store", SCATTERED, *word = 1);
  TOUCH("atomic", SCATTERED, __atomic_fetch_add(word, 1, __ATOMIC_RELAXED));
  // A preload is dropped if it misses the TLB, so the load that follows takes some of the misses.
  TOUCH("preload", SCATTERED, (__builtin_prefetch((const int *)word), (void)*word));
  TOUCH("stream", i, (void)*word);
  TOUCH("fill", i, memset((int *)word, 1, LINE_BYTES));
  TOUCH("warm atomic", 0, __atomic_fetch_add(word, 1, __ATOMIC_RELAXED));
}
