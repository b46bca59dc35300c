/* SPDX-License-Identifier: MIT */
/* qsort() is a heapsort, which needs no memory beside the array. It is not stable. */
#include "libc.h"

#include <stdlib.h>

static void swap(char *a, char *b, size_t size) {
  for (size_t i = 0; i < size; i++) {
    char byte = a[i];
    a[i] = b[i];
    b[i] = byte;
  }
}

static void sift_down(char *heap, size_t node, size_t count, size_t size, comparison_fn_t compare) {
  while (node < count / 2) {
    size_t child = 2 * node + 1;
    if (child + 1 < count && compare(heap + child * size, heap + (child + 1) * size) < 0) child++;
    if (compare(heap + node * size, heap + child * size) >= 0) return;
    swap(heap + node * size, heap + child * size, size);
    node = child;
  }
}

void qsort(void *array, size_t count, size_t size, comparison_fn_t compare) {
  for (size_t node = count / 2; node--;) sift_down(array, node, count, size, compare);
  while (count-- > 1) {
    swap(array, (char *)array + count * size, size);
    sift_down(array, 0, count, size, compare);
  }
}

void *bsearch(const void *key, const void *array, size_t count, size_t size,
              comparison_fn_t compare) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    const char *item = (const char *)array + middle * size;
    int order = compare(key, item);
    if (!order) return (void *)item;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}
