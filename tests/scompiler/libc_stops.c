/* SPDX-License-Identifier: MIT */
/*
 * What the in-shred libc refuses. Each case runs in a child, where it must stop for the right
 * reason, and so does its near twin, which must finish. It needs a policy that protects pools.
 */
#include <shred.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum stop { CONVERSION, OVERFLOW, OUTPUT, INPUT, STREAM, MEMORY_STREAM, PUSH_BACK, STOPS };

static const char *const reasons[] = {
    [CONVERSION] = "does not support %.3e",
    [OVERFLOW] = "buffer overflow",
    [OUTPUT] = "is in the pool",
    [INPUT] = "is in the pool",
    [STREAM] = "not a stream",
    [MEMORY_STREAM] = "memory, cookie",
    [PUSH_BACK] = "ungetc()",
};

static char ordinary[sizeof(FILE)] = "text";

static void attempt(enum stop stop, bool bad, FILE *file, FILE *memory) {
  shred_enter(0);
  char *pool = spool_alloc(sizeof ordinary), *buffer = bad ? pool : ordinary;
  switch (stop) {
    case CONVERSION: fprintf(file, bad ? "%.3e" : "%.3f", 1.5); break;
    case OVERFLOW: __builtin___sprintf_chk(pool, 1, 4, "%d", bad ? 1000 : 999); break;
    case OUTPUT:
      file->_IO_read_end = file->_IO_write_base = buffer;
      file->_IO_write_ptr = buffer + 4;
      fflush(file);
      break;
    case INPUT:
      fflush(file);
      file->_IO_read_ptr = buffer;
      file->_IO_read_end = buffer + 4;
      fgetc(file);
      break;
    case STREAM: fputc('x', bad ? (FILE *)pool : file); break;
    case MEMORY_STREAM: fputc('x', bad ? memory : file); break;
    default: ungetc(bad ? 'x' : 'a', file);
  }
  shred_exit();
}

static bool behaves(enum stop stop, bool bad) {
  int ends[2], status;
  if (pipe(ends)) return false;
  if (!fork()) {
    dup2(ends[1], STDERR_FILENO);
    FILE *file = tmpfile();
    fputc('a', file);
    attempt(stop, bad, file, fmemopen(NULL, 16, "w"));
    _exit(0);
  }
  close(ends[1]);
  wait(&status);
  char said[256] = "";
  bool spoke = read(ends[0], said, sizeof said - 1) > 0;
  close(ends[0]);
  if (bad ? WIFSIGNALED(status) && WTERMSIG(status) == SIGILL && strstr(said, reasons[stop])
          : !status && !spoke)
    return true;
  fprintf(stderr, "case %d%s: status %#x, and \"%s\"\n", stop, bad ? "" : "'s twin", status, said);
  return false;
}

int main(void) {
  bool passed = true;
  for (enum stop stop = 0; stop < STOPS; stop++) {
    passed &= behaves(stop, true);
    passed &= behaves(stop, false);
  }
  if (passed) printf("%d cases stop, and their twins do not\n", STOPS);
  return !passed;
}
