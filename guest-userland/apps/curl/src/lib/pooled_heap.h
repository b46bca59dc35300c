// SPDX-License-Identifier: MIT
// Included last, this makes a file allocate from the pool whenever it runs in a shred.
#include "pooled.h"

// realloc() needs the old size.
struct pooled_block {
  size_t size;
  char data[];
};

static inline struct pooled_block *pooled_block_of(void *data) {
  return (struct pooled_block *)data - 1;
}

static inline void pooled_free(void *data) {
  if (!shred_inside()) {
    free(data);
  } else if (data) {
    spool_free(pooled_block_of(data));
  }
}

static inline void *pooled_realloc(void *data, size_t size) {
  if (!shred_inside()) return realloc(data, size);

  struct pooled_block *block = spool_alloc(sizeof *block + size);
  if (!block) return NULL;
  block->size = size;
  if (data) memcpy(block->data, data, CURLMIN(size, pooled_block_of(data)->size));
  pooled_free(data);
  return block->data;
}

static inline char *pooled_strdup(const char *text) {
  if (!shred_inside()) return strdup(text);

  char *copy = pooled_realloc(NULL, strlen(text) + 1);
  return copy ? strcpy(copy, text) : NULL;
}

#undef free
#undef realloc
#undef strdup
#define free pooled_free
#define realloc pooled_realloc
#define strdup pooled_strdup
