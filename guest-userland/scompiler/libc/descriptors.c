/* SPDX-License-Identifier: MIT */
/* System calls on descriptors and paths, whose arguments are alike on both guests. */
#include "libc.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <termios.h>
#include <unistd.h>

#define MODE(flags) (__OPEN_NEEDS_MODE(flags) ? OPTIONAL(mode_t, flags) : 0)

int openat(int folder, const char *path, int flags, ...) {
  return CALL(openat, folder, path, flags, MODE(flags));
}

int openat64(int folder, const char *path, int flags, ...) {
  return CALL(openat, folder, path, flags | O_LARGEFILE, MODE(flags));
}

int open(const char *path, int flags, ...) {
  return CALL(openat, AT_FDCWD, path, flags, MODE(flags));
}

int open64(const char *path, int flags, ...) {
  return CALL(openat, AT_FDCWD, path, flags | O_LARGEFILE, MODE(flags));
}

int fcntl64(int fd, int command, ...) {
#ifdef SYS_fcntl64
  return CALL(fcntl64, fd, command, OPTIONAL(long, command));
#else
  return CALL(fcntl, fd, command, OPTIONAL(long, command));
#endif
}

int fcntl(int fd, int command, ...) { return fcntl64(fd, command, OPTIONAL(long, command)); }

int ioctl(int fd, unsigned long request, ...) {
  return CALL(ioctl, fd, request, OPTIONAL(long, request));
}

int isatty(int fd) {
  struct termios settings; /* Larger than the kernel's. */
  return !CALL(ioctl, fd, TCGETS, &settings);
}

int close(int fd) { return CALL(close, fd); }
int dup(int fd) { return CALL(dup, fd); }
int dup2(int fd, int copy) { return CALL(dup2, fd, copy); }
int pipe(int ends[2]) { return CALL(pipe2, ends, 0); }
int pipe2(int ends[2], int flags) { return CALL(pipe2, ends, flags); }
int fsync(int fd) { return CALL(fsync, fd); }
int unlink(const char *path) { return CALL(unlink, path); }
int access(const char *path, int mode) { return CALL(access, path, mode); }
int poll(struct pollfd *fds, nfds_t count, int wait_ms) { return CALL(poll, fds, count, wait_ms); }

ssize_t read(int fd, void *to, size_t size) {
  shred_receive(to, size);
  return CALL(read, fd, to, size);
}

ssize_t write(int fd, const void *from, size_t size) { return CALL(write, fd, from, size); }

/* The list may be in ordinary memory, so the kernel gets a copy that cannot change any more. */
static void vet(struct iovec *copy, const struct iovec *parts, size_t count) {
  shred_export(copy, parts, count * sizeof *parts);
  for (size_t i = 0; i < count; i++) shred_receive(copy[i].iov_base, copy[i].iov_len);
}

ssize_t readv(int fd, const struct iovec *to, int count) {
  if ((unsigned)count > UIO_MAXIOV) return fail(EINVAL);
  struct iovec parts[count + 1];
  vet(parts, to, count);
  return CALL(readv, fd, parts, count);
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags) {
  struct msghdr own;
  shred_export(&own, message, sizeof own);
  if (own.msg_iovlen > UIO_MAXIOV) return fail(EMSGSIZE);
  struct iovec parts[own.msg_iovlen + 1];
  vet(parts, own.msg_iov, own.msg_iovlen);
  own.msg_iov = parts;

  ssize_t got = CALL(recvmsg, fd, &own, flags);
  message->msg_namelen = own.msg_namelen;
  message->msg_controllen = own.msg_controllen;
  message->msg_flags = own.msg_flags;
  return got;
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
  return CALL(sendmsg, fd, message, flags);
}

ssize_t writev(int fd, const struct iovec *from, int count) {
  return CALL(writev, fd, from, count);
}

ssize_t recv(int fd, void *to, size_t size, int flags) {
  shred_receive(to, size);
  return CALL(recvfrom, fd, to, size, flags);
}

ssize_t send(int fd, const void *from, size_t size, int flags) {
  return CALL(sendto, fd, from, size, flags);
}

ssize_t recvfrom(int fd, void *to, size_t size, int flags, __SOCKADDR_ARG peer, socklen_t *length) {
  shred_receive(to, size);
  return CALL(recvfrom, fd, to, size, flags, peer.__sockaddr__, length);
}

ssize_t sendto(int fd, const void *from, size_t size, int flags, __CONST_SOCKADDR_ARG peer,
               socklen_t length) {
  return CALL(sendto, fd, from, size, flags, peer.__sockaddr__, length);
}
