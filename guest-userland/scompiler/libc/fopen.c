/* SPDX-License-Identifier: MIT */
/* Opening, positioning and closing streams. */
#include "stream.h"

#include <fcntl.h>
#include <unistd.h>

/* The flags of open() for a mode of fopen(), or -1. */
static int open_flags(const char *mode) {
  int flags;
  switch (*mode) {
    case 'r': flags = O_RDONLY; break;
    case 'w': flags = O_WRONLY | O_CREAT | O_TRUNC; break;
    case 'a': flags = O_WRONLY | O_CREAT | O_APPEND; break;
    default: return fail(EINVAL);
  }
  while (*++mode && *mode != ',') {
    if (*mode == '+') flags = (flags & ~O_ACCMODE) | O_RDWR;
    if (*mode == 'x') flags |= O_EXCL;
    if (*mode == 'e') flags |= O_CLOEXEC;
  }
  return flags;
}

static FILE *new_stream(int fd, int flags) {
  FILE *stream = spool_alloc(sizeof *stream);
  if (!stream) return NULL;
  int access = flags & O_ACCMODE;
  stream->_fileno = fd;
  stream->_flags = STREAM_OWN | STREAM_IS_FILE | (access == O_RDONLY ? STREAM_NO_WRITES : 0) |
                   (access == O_WRONLY ? STREAM_NO_READS : 0);
  /* For ftell(). A pipe refuses, which does no harm. */
  if (flags & O_APPEND && access == O_WRONLY) RAW(lseek, fd, 0, SEEK_END);
  return stream;
}

static FILE *open_stream(const char *path, const char *mode, int more_flags) {
  int flags = open_flags(mode);
  int fd = flags < 0 ? -1 : open(path, flags | more_flags, 0666);
  if (fd < 0) return NULL;
  FILE *stream = new_stream(fd, flags);
  if (!stream) RAW(close, fd);
  return stream;
}

FILE *fopen(const char *path, const char *mode) { return open_stream(path, mode, 0); }
FILE *fopen64(const char *path, const char *mode) { return open_stream(path, mode, O_LARGEFILE); }

FILE *fdopen(int fd, const char *mode) {
  int wanted = open_flags(mode);
  int held = wanted < 0 ? -1 : fcntl(fd, F_GETFL, 0L);
  if (held < 0) return NULL;
  if ((held & O_ACCMODE) != O_RDWR && (held ^ wanted) & O_ACCMODE) {
    errno = EINVAL;
    return NULL;
  }
  wanted &= ~(held & O_APPEND);
  if (wanted & O_APPEND && fcntl(fd, F_SETFL, (long)(held | O_APPEND))) return NULL;
  return new_stream(fd, wanted);
}

/* A shred cannot free one of glibc's streams, so that stays allocated, closed and empty. */
int fclose(FILE *stream) {
  int result = shred_stream_flush(stream);
  if (close(stream->_fileno)) result = EOF;
  shred_stream_reset(stream);
  stream->_fileno = -1;
  stream->_flags |= STREAM_NO_READS | STREAM_NO_WRITES;
  if (stream_is_own(stream)) spool_free(stream);
  return result;
}

/* Only glibc can walk its list of streams, so NULL means the standard ones. */
int fflush(FILE *stream) {
  return stream ? shred_stream_sync(stream)
                : shred_stream_flush(stdout) | shred_stream_flush(stderr);
}

int fflush_unlocked(FILE *stream) { return fflush(stream); }

/* A shred never buffers, and does not change how glibc will. */
int setvbuf(FILE *stream, char *buffer, int mode, size_t size) {
  (void)buffer, (void)size;
  return mode == _IOFBF || mode == _IOLBF || mode == _IONBF ? shred_stream_flush(stream) : EOF;
}

void setbuf(FILE *stream, char *buffer) { setvbuf(stream, buffer, _IONBF, 0); }

int fseeko64(FILE *stream, off64_t offset, int whence) {
  if (whence != SEEK_SET && whence != SEEK_CUR && whence != SEEK_END) return fail(EINVAL);
  if (shred_stream_flush(stream)) return -1;
  if (whence == SEEK_CUR) offset -= (off64_t)shred_stream_unread(stream);
  if (lseek64(stream->_fileno, offset, whence) < 0) return -1;
  shred_stream_reset(stream);
  stream->_flags &= ~_IO_EOF_SEEN;
  return 0;
}

off64_t ftello64(FILE *stream) {
  off64_t offset = shred_stream_flush(stream) ? -1 : lseek64(stream->_fileno, 0, SEEK_CUR);
  return offset < 0 ? -1 : offset - (off64_t)shred_stream_unread(stream);
}

off_t ftello(FILE *stream) {
  off64_t offset = ftello64(stream);
  return offset == (off_t)offset ? (off_t)offset : fail(EOVERFLOW);
}

long ftell(FILE *stream) { return ftello(stream); }
int fseeko(FILE *stream, off_t offset, int whence) { return fseeko64(stream, offset, whence); }
int fseek(FILE *stream, long offset, int whence) { return fseeko64(stream, offset, whence); }

void rewind(FILE *stream) {
  fseek(stream, 0, SEEK_SET);
  clearerr(stream);
}

int fileno(FILE *stream) {
  int fd = stream->_flags & STREAM_IS_FILE ? (int)shred_disclose(stream->_fileno) : -1;
  return fd < 0 ? fail(EBADF) : fd;
}

int feof(FILE *stream) { return !!(stream->_flags & _IO_EOF_SEEN); }
int ferror(FILE *stream) { return !!(stream->_flags & _IO_ERR_SEEN); }
void clearerr(FILE *stream) { stream->_flags &= ~(_IO_EOF_SEEN | _IO_ERR_SEEN); }
int fileno_unlocked(FILE *stream) { return fileno(stream); }
int feof_unlocked(FILE *stream) { return feof(stream); }
int ferror_unlocked(FILE *stream) { return ferror(stream); }
void clearerr_unlocked(FILE *stream) { clearerr(stream); }
