// SPDX-License-Identifier: MIT
#include "scan.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096

static uint8_t inverted[MAX_PIECES + 1][PIECE_BYTES];
static size_t piece_count;
// By the two bytes with which a piece begins.
static bool begins[1 << 16];

static sem_t asked, answered;
static bool with_read_only;
static long found, refused;
static sigjmp_buf after_fault;

size_t read_whole(const char *path, void *buffer, size_t room) {
  int file = open(path, O_RDONLY);
  size_t length = 0;

  for (ssize_t got; (got = read(file, (char *)buffer + length, room - length)) > 0;) length += got;
  if (length == room) abort();
  ((char *)buffer)[length] = '\0';
  syscall(SYS_close, file);
  return length;
}

static void search(const uint8_t *at, const uint8_t *end) {
  for (; end - at >= PIECE_BYTES; at++) {
    if (!begins[at[0] | at[1] << 8]) continue;
    for (size_t piece = 0; piece < piece_count; piece++) {
      int same = 0;

      while (same < PIECE_BYTES && (at[same] ^ inverted[piece][same]) == UINT8_MAX) same++;
      found += same == PIECE_BYTES;
    }
  }
}

static void on_fault(int number) { siglongjmp(after_fault, 1); }

static bool is_readable(const volatile uint8_t *page) {
  if (sigsetjmp(after_fault, false)) return false;
  (void)*page;
  return true;
}

// What it cannot read itself, it asks the kernel for.
static void search_mapping(const uint8_t *start, const uint8_t *end, bool writable, int memory) {
  static uint8_t copy[PAGE];

  for (const uint8_t *page = start; page < end; page += PAGE) {
    if (is_readable(page)) continue;
    search(start, page);
    start = page + PAGE;
    if (pread64(memory, copy, PAGE, (uintptr_t)page) == PAGE) {
      search(copy, copy + PAGE);
    } else {
      refused += writable;
    }
  }
  search(start, end);
}

static void search_process(void) {
  static char maps[32 << 10];
  int memory = open("/proc/self/mem", O_RDONLY);

  found = refused = 0;
  read_whole("/proc/self/maps", maps, sizeof maps);
  for (char *line = maps; *line; line = strchr(line, '\n') + 1) {
    uintptr_t start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);
    bool writable = line[2] == 'w';

    if (writable || with_read_only) search_mapping((void *)start, (void *)end, writable, memory);
  }
  syscall(SYS_close, memory);
}

static void *serve(void *unused) {
  struct sigaction own = {.sa_handler = on_fault, .sa_flags = SA_NODEFER}, segv, bus;

  for (;; sem_post(&answered)) {
    while (sem_wait(&asked)) continue;
    sigaction(SIGSEGV, &own, &segv);
    sigaction(SIGBUS, &own, &bus);
    search_process();
    sigaction(SIGSEGV, &segv, NULL);
    sigaction(SIGBUS, &bus, NULL);
  }
  return NULL;
}

bool scanner_start(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  sigset_t others;

  piece_count = read_whole(PROBE_SECRETS, inverted, sizeof inverted) / PIECE_BYTES;
  if (!piece_count) return false;
  for (size_t i = 0; i < piece_count; i++) {
    begins[(uint16_t)~(inverted[i][0] | inverted[i][1] << 8)] = true;
  }

  // The application's signals are for its own thread.
  sigfillset(&others);
  sigdelset(&others, SIGSEGV);
  sigdelset(&others, SIGBUS);
  sem_init(&asked, false, 0);
  sem_init(&answered, false, 0);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16 * PAGE);
  pthread_attr_setsigmask_np(&attributes, &others);
  if (pthread_create(&thread, &attributes, serve, NULL)) abort();
  return true;
}

void scanner_look(struct findings *most, bool everything) {
  with_read_only = everything;
  sem_post(&asked);
  while (sem_wait(&answered)) continue;
  most->pieces = MAX(most->pieces, found);
  most->refused_pages = MAX(most->refused_pages, refused);
}
