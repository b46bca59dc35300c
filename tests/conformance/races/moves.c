// SPDX-License-Identifier: MIT
// A page of a file is moved by one thread, and freed through its new address by another.
#include <fcntl.h>

#include "race.h"

#define ROUNDS 60

static int file;
static char *from, *to;
static size_t length;

static void map_and_read(void) {
  CHECK(munmap(to, TABLE_SPAN) == 0);
  CHECK(ftruncate(file, PAGE) == 0);
  CHECK(mmap(from, length, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) == from);
  CHECK(peek(from) == 0);
}

static void truncate_file(void) { CHECK(ftruncate(file, 0) == 0); }

static void move(void) {
  CHECK(mremap(from, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
}

static void race_move_of(size_t bytes) {
  file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
  length = bytes;
  from = free_spans(1);
  to = free_spans(1);
  race(ROUNDS, map_and_read, truncate_file, move);
}

CASE(201, move_page, "mremap moves a page while its file is truncated") { race_move_of(PAGE); }

CASE(202, move_table, "mremap moves a whole page table while its file is truncated") {
  race_move_of(TABLE_SPAN);
}
