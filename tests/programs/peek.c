// SPDX-License-Identifier: MIT
// An ordinary pthread program. One thread tries to read a variable of the main thread's, and a
// block and a local of its sibling's. It prints which it reached.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Pipes are all that the threads are sure to share. The argument holds two descriptors.
#define PAIR(in, out) ((void *)(intptr_t)((in) << 8 | (out)))
#define IN(pair) ((intptr_t)(pair) >> 8)
#define OUT(pair) ((intptr_t)(pair) & 0xff)

static int global = 1;

static void *own(void *pipes) {
  int local = 2, *places[] = {&global, calloc(1, sizeof(int)), &local};

  if (write(OUT(pipes), places, sizeof places) < 0 || read(IN(pipes), &local, 1) < 0) abort();
  return NULL;
}

static void *peek(void *pipes) {
  static const char *const names[] = {"main", "heaps", "stacks"};
  int *places[3];

  if (read(IN(pipes), places, sizeof places) < 0) abort();
  int scratch[2];
  if (pipe(scratch)) abort();
  for (int i = 0; i < 3; i++) {
    if (write(scratch[1], places[i], 1) == 1) puts(names[i]);
  }
  if (write(OUT(pipes), "", 1) < 0) abort();
  return NULL;
}

int main(void) {
  pthread_t owner, peeker;
  int there[2], back[2];

  return pipe(there) || pipe(back) || pthread_create(&owner, NULL, own, PAIR(back[0], there[1])) ||
         pthread_create(&peeker, NULL, peek, PAIR(there[0], back[1])) ||
         pthread_join(owner, NULL) || pthread_join(peeker, NULL);
}
