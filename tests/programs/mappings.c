// SPDX-License-Identifier: MIT
// Prints the size of the mappings that hold each thread's stack and heap, while all threads live.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS 4

static sem_t started;
static unsigned long addresses[THREADS][2];

static void *note_addresses(void *row) {
  unsigned long *own = row;

  own[0] = (unsigned long)&own;
  own[1] = (unsigned long)malloc(1);
  sem_post(&started);
  for (;;) pause();
}

static void print_size(unsigned long address) {
  FILE *maps = fopen("/proc/self/maps", "r");

  for (unsigned long start, end; fscanf(maps, "%lx-%lx%*[^\n]", &start, &end) == 2;) {
    if (start <= address && address < end) printf("%lu\n", end - start);
  }
  fclose(maps);
}

int main(void) {
  pthread_t thread;

  sem_init(&started, 0, 0);
  for (int i = 0; i < THREADS; i++) {
    if (pthread_create(&thread, NULL, note_addresses, addresses[i]) || sem_wait(&started)) return 1;
  }
  for (int i = 0; i < 2 * THREADS; i++) print_size(addresses[i / 2][i % 2]);
}
