/* SPDX-License-Identifier: MIT */
/* What glibc's headers call under _FORTIFY_SOURCE. `room` is the size of the destination. */
#include "format.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* glibc's `level` only restricts %n and %1$d, which a shred never has. */
#define LEVEL int level __attribute__((unused))

static size_t within(size_t size, size_t room) {
  if (size > room) shred_stop("buffer overflow detected");
  return size;
}

static int without_mode(int flags) {
  if (__OPEN_NEEDS_MODE(flags)) shred_stop("open() with O_CREAT or O_TMPFILE needs a mode");
  return flags;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room) {
  return memcpy(to, from, within(size, room));
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room) {
  return memmove(to, from, within(size, room));
}

void *__mempcpy_chk(void *to, const void *from, size_t size, size_t room) {
  return mempcpy(to, from, within(size, room));
}

void *__memset_chk(void *to, int c, size_t size, size_t room) {
  return memset(to, c, within(size, room));
}

void __explicit_bzero_chk(void *to, size_t size, size_t room) {
  explicit_bzero(to, within(size, room));
}

char *__strcpy_chk(char *to, const char *from, size_t room) {
  return memcpy(to, from, within(strlen(from) + 1, room));
}

char *__stpcpy_chk(char *to, const char *from, size_t room) {
  return (char *)mempcpy(to, from, within(strlen(from) + 1, room)) - 1;
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room) {
  return strncpy(to, from, within(size, room));
}

char *__stpncpy_chk(char *to, const char *from, size_t size, size_t room) {
  return stpncpy(to, from, within(size, room));
}

char *__strncat_chk(char *to, const char *from, size_t limit, size_t room) {
  within(strlen(to) + strnlen(from, limit) + 1, room);
  return strncat(to, from, limit);
}

char *__strcat_chk(char *to, const char *from, size_t room) {
  return __strncat_chk(to, from, SIZE_MAX, room);
}

int __open_2(const char *path, int flags) { return open(path, without_mode(flags)); }

int __openat_2(int folder, const char *path, int flags) {
  return openat(folder, path, without_mode(flags));
}

int __open64_2(const char *path, int flags) { return open64(path, without_mode(flags)); }

int __openat64_2(int folder, const char *path, int flags) {
  return openat64(folder, path, without_mode(flags));
}

ssize_t __read_chk(int fd, void *to, size_t size, size_t room) {
  return read(fd, to, within(size, room));
}

ssize_t __pread_chk(int fd, void *to, size_t size, off_t at, size_t room) {
  return pread(fd, to, within(size, room), at);
}

ssize_t __pread64_chk(int fd, void *to, size_t size, off64_t at, size_t room) {
  return pread64(fd, to, within(size, room), at);
}

ssize_t __recv_chk(int fd, void *to, size_t size, size_t room, int flags) {
  return recv(fd, to, within(size, room), flags);
}

ssize_t __recvfrom_chk(int fd, void *to, size_t size, size_t room, int flags, __SOCKADDR_ARG peer,
                       socklen_t *length) {
  return recvfrom(fd, to, within(size, room), flags, peer, length);
}

int __poll_chk(struct pollfd *fds, nfds_t count, int wait_ms, size_t room) {
  return poll(fds, within(count, room / sizeof *fds), wait_ms);
}

size_t __fread_chk(void *to, size_t room, size_t size, size_t count, FILE *stream) {
  return size ? fread(to, size, within(count, room / size), stream) : 0;
}

char *__fgets_chk(char *to, size_t room, int size, FILE *stream) {
  return size > 0 ? fgets(to, (int)within(size, room), stream) : NULL;
}

int __vsnprintf_chk(char *to, size_t size, LEVEL, size_t room, const char *format,
                    va_list arguments) {
  return vsnprintf(to, within(size, room), format, arguments);
}

int __vsprintf_chk(char *to, LEVEL, size_t room, const char *format, va_list arguments) {
  int length = vsnprintf(to, room, format, arguments);
  within((size_t)length + 1, room);
  return length;
}

int __vprintf_chk(LEVEL, const char *format, va_list arguments) {
  return vprintf(format, arguments);
}

int __printf_chk(LEVEL, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, vprintf(format, arguments));
}

int __vfprintf_chk(FILE *stream, LEVEL, const char *format, va_list arguments) {
  return vfprintf(stream, format, arguments);
}

int __fprintf_chk(FILE *stream, LEVEL, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, vfprintf(stream, format, arguments));
}

int __vdprintf_chk(int fd, LEVEL, const char *format, va_list arguments) {
  return vdprintf(fd, format, arguments);
}

int __dprintf_chk(int fd, LEVEL, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, vdprintf(fd, format, arguments));
}

int __snprintf_chk(char *to, size_t size, LEVEL, size_t room, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, vsnprintf(to, within(size, room), format, arguments));
}

int __sprintf_chk(char *to, int level, size_t room, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, __vsprintf_chk(to, level, room, format, arguments));
}
