// SPDX-License-Identifier: MIT
// memcpy into shared memory, with a region for each size from 1 byte to 4 MiB.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

// From here on, glibc copies with one instruction on a processor with fast strings.
#define STRING_BYTES 2048

static long smallest = 1, largest = 4 << 20, copies = 2000, total = 4 << 20, rehearse = 1, strings;

// Beyond the compiler's sight, so that each is a call of the library.
static void *(*volatile copy)(void *, const void *, size_t) = memcpy;
static int (*volatile compare)(const void *, const void *, size_t) = memcmp;

static void copy_as_string(void *to, const void *from, size_t bytes) {
#ifdef __x86_64__
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
#else
  copy(to, from, bytes);
#endif
}

static void repeat(char *shared, const char *source, long size) {
  const long count = total / size > copies ? copies : total / size ?: 1;

  for (long i = 0; i < count; i++) {
    if (strings && size >= STRING_BYTES) {
      copy_as_string(shared, source, size);
    } else {
      copy(shared, source, size);
    }
  }
}

int main(int argc, char **argv) {
  parse_options(argv,
                (struct option_row[]){
                    {"smallest", &smallest, 1, 16 << 20, "bytes; each size is four times the last"},
                    {"largest", &largest, 1, 16 << 20, "bytes"},
                    {"copies", &copies, 1, 1 << 30, "of each size, at most"},
                    {"total", &total, 1, 1 << 30, "bytes of each size at most, or else one copy"},
                    {"rehearse", &rehearse, 0, 1, "1 makes the copies once before they are timed"},
                    {"strings", &strings, 0, 1, "1 uses rep movsb from 2 KiB on, on x86"},
                    {0}});
  const int file = memfd_create("copies", 0);
  char *source = malloc(largest), *arrived = malloc(largest), region[32];
  uint32_t random = random_stream(0);

  REQUIRE(smallest <= largest && source && arrived && ftruncate(file, largest) == 0);
  char *shared = mmap(NULL, largest, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

  REQUIRE(shared != MAP_FAILED);
  for (long size = smallest; size <= largest; size *= 4) {
    for (long i = 0; i < size; i++) source[i] = random_next(&random) | 1;
    snprintf(region, sizeof region, "copy-%ld", size);
    // Pages the memory in, with what the copies must then replace.
    copy_as_string(shared, memset(arrived, 0, size), size);
    if (rehearse) repeat(shared, source, size);
    // Followers may be ahead with their writes. They cannot be with a read.
    compare(shared, source, 1);
    pinfold_region_begin(region);
    repeat(shared, source, size);
    pinfold_region_end(region);
    REQUIRE(pread(file, arrived, size, 0) == size && !memcmp(arrived, source, size));
  }
}
