// SPDX-License-Identifier: MIT
// Preloaded into an application, this looks at its memory before every output and every close, and
// at its exit. So it is no part of any build, and the moments are the same in each.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "scan.h"

static struct findings most;
static bool scanning;
static int (*real_fclose)(FILE *);

static long number_after(const char *text, const char *label) {
  return atol(strstr(text, label) + strlen(label));
}

static void weigh(void) {
  static char status[4096];

  read_whole("/proc/self/status", status, sizeof status);
  long pinned = number_after(status, "VmPin:");
  most.pinned_kib = MAX(most.pinned_kib, pinned);
  most.total_kib = MAX(most.total_kib, number_after(status, "VmHWM:") + pinned);
}

static void look(bool last) {
  int saved = errno;

  most.looks++;
  scanning ? scanner_look(&most, last) : weigh();
  errno = saved;
}

__attribute__((constructor)) static void start(void) {
  real_fclose = dlsym(RTLD_NEXT, "fclose");
  scanning = scanner_start();
}

__attribute__((destructor)) static void report(void) {
  look(true);
  int file = open(PROBE_FINDINGS, O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (syscall(SYS_write, file, &most, sizeof most) != sizeof most) abort();
}

#pragma GCC visibility push(default)

int fclose(FILE *file) {
  look(false);
  return real_fclose(file);
}

int close(int file) {
  look(false);
  return syscall(SYS_close, file);
}

ssize_t write(int file, const void *data, size_t bytes) {
  look(false);
  return syscall(SYS_write, file, data, bytes);
}

ssize_t writev(int file, const struct iovec *parts, int count) {
  look(false);
  return syscall(SYS_writev, file, parts, count);
}

ssize_t send(int socket, const void *data, size_t bytes, int flags) {
  look(false);
  return sendto(socket, data, bytes, flags, NULL, 0);
}
