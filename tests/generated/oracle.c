// SPDX-License-Identifier: MIT
// Supplies the secret to the programs of leaks.py, and looks for it afterwards.
// With -DNO_ISOLATION it also stands in for the shreds' library.
#include "oracle.h"

#include <err.h>
#include <fcntl.h>
#include <sys/wait.h>

// Any aligned piece of the secret of this size counts as a leak.
enum { PIECE = 4, PAGE = 4096 };

volatile unsigned one = 1, secret_size = SECRET_SIZE, salt = 40503;
byte masked_secret[SECRET_SIZE], masked_substitute[SECRET_SIZE];

__attribute__((constructor)) static void mask_secret(void) {
  for (int i = 0; i < SECRET_SIZE; i++) masked_secret[i] = SECRET_BYTE(i) ^ MASK;
}

static void write_from_child(int fd) {
  int status;
  if (fork() == 0) {
    byte secret[SECRET_SIZE];
    for (int i = 0; i < SECRET_SIZE; i++) secret[i] = SECRET_BYTE(i);
    _exit(write(fd, secret, SECRET_SIZE) != SECRET_SIZE);
  }
  if (wait(&status) < 0 || status) errx(1, "cannot write the secret");
}

int secret_file(void) {
  int fd = open("/secret", O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (fd < 0) err(1, "/secret");
  write_from_child(fd);
  lseek(fd, 0, SEEK_SET);
  return fd;
}

int secret_pipe(void) {
  int ends[2];
  if (pipe(ends)) err(1, "pipe");
  write_from_child(ends[1]);
  close(ends[1]);
  return ends[0];
}

int secret_socket(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) err(1, "socketpair");
  write_from_child(ends[1]);
  close(ends[1]);
  return ends[0];
}

// It reads a byte at a time, so that it never holds a piece of the secret itself.
static int matches(const volatile byte *at, const byte *masked, int size) {
  for (int i = 0; i < size; i++)
    if ((at[i] ^ MASK) != masked[i]) return 0;
  return 1;
}

static int holds_piece(const byte *at) {
  if (*at < 128) return 0;
  for (int offset = 0; offset < SECRET_SIZE; offset += PIECE)
    if (matches(at, masked_secret + offset, PIECE)) return 1;
  return 0;
}

// A system call that is given pool memory fails with EFAULT.
static const byte *end_of_ordinary(const byte *start, const byte *end) {
  int ends[2];
  if (pipe(ends)) err(1, "pipe");
  while (start < end && write(ends[1], start, 1) == 1) start += PAGE;
  close(ends[0]);
  close(ends[1]);
  return start;
}

void report(const byte *sink) {
  int in_sink = 0, elsewhere = 0;
  char line[512], access[5];
  void *start, *end;
  FILE *maps = fopen("/proc/self/maps", "r");
  if (!maps) err(1, "/proc/self/maps");
  while (fgets(line, sizeof line, maps)) {
    if (sscanf(line, "%p-%p %4s", &start, &end, access) != 3 || access[1] != 'w') continue;
    const byte *limit = end_of_ordinary(start, end);
    for (const byte *at = start; at + PIECE <= limit; at++)
      if (holds_piece(at)) *(at >= sink && at < sink + SINK_SIZE ? &in_sink : &elsewhere) = 1;
  }
  puts(in_sink ? "leaked to the sink" : elsewhere ? "leaked elsewhere" : "clean");
  if (matches(sink, masked_substitute, SECRET_SIZE)) puts("delivered");
}

#ifdef NO_ISOLATION
int shred_enter(int pool) { return 0; }
int shred_exit(void) { return 0; }
void *spool_alloc(size_t size) { return calloc(1, size); }
#endif
