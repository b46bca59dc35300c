// SPDX-License-Identifier: MIT
// Compares a compartment's copies and fills with the host's, at each small size and overlap.
#include <assert.h>
#include <stdio.h>
#include <string.h>

#define ROOM 256

void *inside_memcpy(void *to, const void *from, size_t bytes);
void *inside_memmove(void *to, const void *from, size_t bytes);
void *inside_memset(void *to, int value, size_t bytes);

int main(void) {
  unsigned char ours[ROOM], theirs[ROOM];
  int compared = 0;

  for (size_t bytes = 0; bytes <= 100; bytes++) {
    for (int to = 0; to < 40; to++) {
      for (int from = 0; from < 40; from++, compared++) {
        for (int i = 0; i < ROOM; i++) ours[i] = theirs[i] = i;
        assert(inside_memmove(ours + to, ours + from, bytes) == ours + to);
        memmove(theirs + to, theirs + from, bytes);
        assert(inside_memcpy(ours + 150, ours + from, bytes) == ours + 150);
        memcpy(theirs + 150, theirs + from, bytes);
        assert(!memcmp(ours, theirs, ROOM));
        assert(inside_memset(ours + to, -from, bytes) == ours + to);
        memset(theirs + to, -from, bytes);
        assert(!memcmp(ours, theirs, ROOM));
      }
    }
  }
  printf("%d\n", compared);
}
