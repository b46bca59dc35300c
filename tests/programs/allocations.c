// SPDX-License-Identifier: MIT
// Allocates in regions that have no entry or exit, so that isolation has no work in them.
#include <pinfold/region.h>
#include <shred.h>
#include <stdlib.h>

#define REGION(name, count, statement)         \
  pinfold_region_begin(name);                  \
  for (int i = 0; i < (count); i++) statement; \
  pinfold_region_end(name)

#define PAIRS(bytes) REGION("pairs_" #bytes, 2000, spool_free(kept = spool_alloc(bytes)))
#define LIBC_PAIRS(bytes) REGION("libc_" #bytes, 2000, free(kept = malloc(bytes)))

static char *volatile kept, *volatile blocks[4000];

static void touch(char *volatile block, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 4096) ((volatile char *)block)[at] = 1;
}

int main(void) {
  LIBC_PAIRS(16);
  LIBC_PAIRS(64);
  LIBC_PAIRS(256);

  shred_enter(1);
  touch(spool_alloc(1), 1);
  PAIRS(16);
  PAIRS(64);
  PAIRS(256);
  PAIRS(200);
  PAIRS(1024);
  PAIRS(3000);
  REGION("fill", 4000, blocks[i] = spool_alloc(16 + i % 7 * 24));
  REGION("replace", 4000,
         (spool_free(blocks[i * 7 % 4000]), blocks[i * 7 % 4000] = spool_alloc(48)));
  REGION("touched", 50, (touch(kept = spool_alloc(16384), 16384), spool_free(kept)));
  REGION("untouched", 200, kept = spool_alloc(4 << 20));
  REGION("large", 1, touch(spool_alloc(2 << 20), 2 << 20));
  shred_exit();
}
