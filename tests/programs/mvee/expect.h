// SPDX-License-Identifier: MIT
#ifndef EXPECT_H
#define EXPECT_H

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define EXPECT(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d expects %s\n", __LINE__, #condition), exit(1)))
#define COUNT(array) (sizeof(array) / sizeof *(array))

// Anonymous if `file` is -1.
static inline void *share(int file, size_t bytes) {
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

  EXPECT(memory != MAP_FAILED);
  return memory;
}

#endif
