// SPDX-License-Identifier: MIT
// Reads the driver's directory of heaps, which <pinfold/shreds.h> describes.
#ifndef LIBSHRED_DIRECTORY_H
#define LIBSHRED_DIRECTORY_H

#include <pinfold/shreds.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

// Returns NULL if the device gives none.
static inline const struct shreds_listing *map_directory(int device) {
  void *at =
      mmap(NULL, SHREDS_DIRECTORY_BYTES, PROT_READ, MAP_SHARED, device, SHREDS_DIRECTORY_OFFSET);

  return at == MAP_FAILED ? NULL : at;
}

// The heap of the pool with that key, or NULL if it is not listed. The key 0 finds a free entry.
static inline struct heap *listed_heap(const struct shreds_listing *directory, uint32_t key) {
  if (!directory) return NULL;

  const volatile struct shreds_listing *entry = &directory[SHREDS_DIRECTORY_INDEX(key)];
  for (int probes = SHREDS_DIRECTORY_PROBES; __builtin_expect(entry->key != key, 0); entry++) {
    if (!entry->key || !--probes) return NULL;
  }
  return (struct heap *)entry->heap;
}

#endif
