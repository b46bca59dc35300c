/* SPDX-License-Identifier: MIT */
/*
 * What a program on ARM calls if its time_t has 64 bits, which is the default from Debian 13 on.
 * glibc's headers give each function here the name for that, such as __clock_gettime64.
 */
#ifdef __arm__
#define WIDE_TIME
#include "libc.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *to) { return CALL(clock_gettime64, clock, to); }

int gettimeofday(struct timeval *to, void *zone) {
  struct timespec now;
  if (clock_gettime(CLOCK_REALTIME, &now)) return -1;
  struct timeval day = {now.tv_sec, now.tv_nsec / 1000};
  shred_export(to, &day, sizeof day);
  if (zone) memset(zone, 0, sizeof(struct timezone));
  return 0;
}

time_t time(time_t *to) {
  struct timespec now;
  if (clock_gettime(CLOCK_REALTIME_COARSE, &now)) return -1;
  if (to) shred_export(to, &now.tv_sec, sizeof *to);
  return shred_disclose(now.tv_sec);
}

int nanosleep(const struct timespec *span, struct timespec *left) {
  return CALL(clock_nanosleep_time64, CLOCK_REALTIME, 0, span, left);
}

int fcntl(int fd, int command, ...) { return CALL(fcntl64, fd, command, OPTIONAL(long, command)); }

int ioctl(int fd, unsigned long request, ...) {
  return CALL(ioctl, fd, request, OPTIONAL(long, request));
}

/* As makedev(), which is glibc's code. */
static dev_t device(uint64_t major, uint64_t minor) {
  return (major & ~0xfffu) << 32 | (major & 0xfff) << 8 | (minor & ~0xffu) << 12 | (minor & 0xff);
}

/* Only statx() gives times of 64 bits. */
static int status_at(int folder, const char *path, int flags, struct stat *to) {
  struct statx found;
  if (CALL(statx, folder, path, flags | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &found)) return -1;

  struct stat status;
  memset(&status, 0, sizeof status);
  status.st_dev = device(found.stx_dev_major, found.stx_dev_minor);
  status.st_rdev = device(found.stx_rdev_major, found.stx_rdev_minor);
  status.st_ino = found.stx_ino;
  status.st_mode = found.stx_mode;
  status.st_nlink = found.stx_nlink;
  status.st_uid = found.stx_uid;
  status.st_gid = found.stx_gid;
  status.st_size = found.stx_size;
  status.st_blksize = found.stx_blksize;
  status.st_blocks = found.stx_blocks;
  status.st_atim.tv_sec = found.stx_atime.tv_sec;
  status.st_atim.tv_nsec = found.stx_atime.tv_nsec;
  status.st_mtim.tv_sec = found.stx_mtime.tv_sec;
  status.st_mtim.tv_nsec = found.stx_mtime.tv_nsec;
  status.st_ctim.tv_sec = found.stx_ctime.tv_sec;
  status.st_ctim.tv_nsec = found.stx_ctime.tv_nsec;
  shred_export(to, &status, sizeof status);
  return 0;
}

int fstat(int fd, struct stat *to) {
  return fd < 0 ? fail(EBADF) : status_at(fd, "", AT_EMPTY_PATH, to);
}

int stat(const char *path, struct stat *to) { return status_at(AT_FDCWD, path, 0, to); }

int lstat(const char *path, struct stat *to) {
  return status_at(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, to);
}
#endif
