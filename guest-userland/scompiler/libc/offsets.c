/* SPDX-License-Identifier: MIT */
/* System calls that carry a file offset or size. On ARM, only the names with 64 have 64 bits. */
#include "libc.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __arm__
/* The EABI passes 64 bits in an even pair of registers. */
#define POSITIONED(name, fd, bytes, size, at) CALL(name, fd, bytes, size, 0, at, (at) >> 32)
#define MMAP2_UNIT 4096

off64_t lseek64(int fd, off64_t offset, int whence) {
  off64_t result;
  return CALL(_llseek, fd, offset >> 32, offset, &result, whence) ? -1 : shred_disclose(result);
}

void *mmap64(void *at, size_t size, int protection, int flags, int fd, off64_t offset) {
  uint64_t units = (uint64_t)offset / MMAP2_UNIT;
  if (offset % MMAP2_UNIT || units > UINT32_MAX) return (void *)fail(EINVAL);
  return (void *)CALL(mmap2, at, size, protection, flags, fd, units);
}

int fstat64(int fd, struct stat64 *to) { return CALL(fstat64, fd, to); }
int stat64(const char *path, struct stat64 *to) { return CALL(stat64, path, to); }
int lstat64(const char *path, struct stat64 *to) { return CALL(lstat64, path, to); }

/* The kernel's struct stat64 is glibc's, but its struct stat is not. */
static int narrow(struct stat *to, const struct stat64 *wide) {
  struct stat status;
  memset(&status, 0, sizeof status);
#define FITS(field) ((status.field = wide->field) == wide->field)
  if (!FITS(st_ino) || !FITS(st_size) || !FITS(st_blocks)) return fail(EOVERFLOW);
  status.st_dev = wide->st_dev;
  status.st_mode = wide->st_mode;
  status.st_nlink = wide->st_nlink;
  status.st_uid = wide->st_uid;
  status.st_gid = wide->st_gid;
  status.st_rdev = wide->st_rdev;
  status.st_blksize = wide->st_blksize;
  status.st_atim = wide->st_atim;
  status.st_mtim = wide->st_mtim;
  status.st_ctim = wide->st_ctim;
  shred_export(to, &status, sizeof status);
  return 0;
}

int fstat(int fd, struct stat *to) {
  struct stat64 wide;
  return fstat64(fd, &wide) ? -1 : narrow(to, &wide);
}

int stat(const char *path, struct stat *to) {
  struct stat64 wide;
  return stat64(path, &wide) ? -1 : narrow(to, &wide);
}

int lstat(const char *path, struct stat *to) {
  struct stat64 wide;
  return lstat64(path, &wide) ? -1 : narrow(to, &wide);
}
#elif defined(__x86_64__)
#define POSITIONED CALL

off64_t lseek64(int fd, off64_t offset, int whence) { return CALL(lseek, fd, offset, whence); }

void *mmap64(void *at, size_t size, int protection, int flags, int fd, off64_t offset) {
  return (void *)CALL(mmap, at, size, protection, flags, fd, offset);
}

int fstat64(int fd, struct stat64 *to) { return CALL(fstat, fd, to); }
int stat64(const char *path, struct stat64 *to) { return CALL(stat, path, to); }
int lstat64(const char *path, struct stat64 *to) { return CALL(lstat, path, to); }
int fstat(int fd, struct stat *to) { return CALL(fstat, fd, to); }
int stat(const char *path, struct stat *to) { return CALL(stat, path, to); }
int lstat(const char *path, struct stat *to) { return CALL(lstat, path, to); }
#else
#error "This code has not been ported to this architecture"
#endif

off_t lseek(int fd, off_t offset, int whence) {
  off64_t result = lseek64(fd, offset, whence);
  return result == (off_t)result ? (off_t)result : fail(EOVERFLOW);
}

ssize_t pread64(int fd, void *to, size_t size, off64_t at) {
  shred_receive(to, size);
  return POSITIONED(pread64, fd, to, size, at);
}

ssize_t pwrite64(int fd, const void *from, size_t size, off64_t at) {
  return POSITIONED(pwrite64, fd, from, size, at);
}

ssize_t pread(int fd, void *to, size_t size, off_t at) { return pread64(fd, to, size, at); }

ssize_t pwrite(int fd, const void *from, size_t size, off_t at) {
  return pwrite64(fd, from, size, at);
}

void *mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset) {
  return mmap64(at, size, protection, flags, fd, (unsigned long)offset);
}
