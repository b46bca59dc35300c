/* SPDX-License-Identifier: MIT */
#include "stream.h"

#include <sys/stat.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define READ_AHEAD_BYTES 256
#define GLIBC_FLAGS2_MMAP 1

/* Another thread can change one of glibc's streams: what is checked must be what is used. */
#define ONCE(field) (*(char *volatile const *)&(field))

/* The size of a pending range. A forged one would make the shred hand out its own pool. */
static size_t vetted(const FILE *stream, const char *start, const char *end) {
  if ((uintptr_t)end <= (uintptr_t)start) return 0;
  size_t size = (uintptr_t)end - (uintptr_t)start;
  if (shred_owns(stream)) return size;
  for (uintptr_t page = (uintptr_t)start / PAGE_BYTES; page <= ((uintptr_t)end - 1) / PAGE_BYTES;
       page++)
    if (shred_owns((const void *)(page * PAGE_BYTES)))
      shred_stop("the buffer of a stream from outside the shred is in the pool");
  return size;
}

static int flag_error(FILE *stream, int error) {
  stream->_flags |= _IO_ERR_SEEN;
  return fail(error);
}

size_t shred_write_all(int fd, const void *from, size_t size) {
  size_t done = 0;
  while (done < size) {
    ssize_t written = write(fd, (const char *)from + done, size - done);
    if (written < 0) break;
    done += written;
  }
  return done;
}

/* Leave ungetc()'s area for the main one, whose bounds glibc keeps aside meanwhile. */
static void leave_backup(FILE *stream) {
  char *base = stream->_IO_save_base, *end = stream->_IO_save_end;
  stream->_IO_save_base = stream->_IO_read_base;
  stream->_IO_save_end = stream->_IO_read_end;
  stream->_IO_read_base = stream->_IO_read_ptr = base;
  stream->_IO_read_end = end;
  stream->_flags &= ~STREAM_IN_BACKUP;
}

/* This is the state in which glibc's own fseek() leaves a stream. */
void shred_stream_reset(FILE *stream) {
  if (stream->_flags & STREAM_IN_BACKUP) leave_backup(stream);
  char *base = stream->_IO_buf_base;
  stream->_IO_read_base = stream->_IO_read_ptr = stream->_IO_read_end = base;
  stream->_IO_write_base = stream->_IO_write_ptr = stream->_IO_write_end = base;
  stream->_flags &= ~STREAM_PUTTING;
}

int shred_stream_flush(FILE *stream) {
  if (stream_is_own(stream)) return 0;
  if (shred_owns(stream)) shred_stop("a stream points to pool memory that is not a stream");
  if (!(stream->_flags & STREAM_IS_FILE) || stream->_fileno < -1 || stream->_mode > 0 ||
      stream->_flags2 & GLIBC_FLAGS2_MMAP)
    shred_stop("a shred cannot use a memory, cookie, mapped or wide stream");
  stream->_offset = -1; /* Unknown: glibc will ask the kernel. */
  if (!(stream->_flags & STREAM_PUTTING)) return 0;

  char *start = ONCE(stream->_IO_write_base);
  size_t size = vetted(stream, start, ONCE(stream->_IO_write_ptr));
  /* The descriptor stands at the end of what was last read into the buffer. */
  ptrdiff_t back = stream->_flags & STREAM_APPENDING ? 0 : start - stream->_IO_read_end;
  if (back && lseek64(stream->_fileno, back, SEEK_CUR) < 0) return flag_error(stream, errno);
  shred_stream_reset(stream);
  return shred_write_all(stream->_fileno, start, size) == size ? 0 : flag_error(stream, errno);
}

size_t shred_stream_unread(const FILE *stream) {
  size_t size = stream->_IO_read_end - stream->_IO_read_ptr;
  if (stream->_flags & STREAM_IN_BACKUP) size += stream->_IO_save_end - stream->_IO_save_base;
  return size;
}

int shred_stream_sync(FILE *stream) {
  if (shred_stream_flush(stream)) return EOF;
  off64_t unread = shred_stream_unread(stream);
  int error = errno;
  if (unread && lseek64(stream->_fileno, -unread, SEEK_CUR) < 0) {
    if (errno != ESPIPE) return EOF;
    errno = error;
  } else if (stream->_IO_read_end != stream->_IO_buf_base) {
    /* Even a used-up buffer must go: glibc takes it for the bytes just before the offset. */
    shred_stream_reset(stream);
  }
  return 0;
}

size_t shred_stream_write(FILE *stream, const void *from, size_t size) {
  if (!size || shred_stream_sync(stream)) return 0;
  if (stream->_flags & STREAM_NO_WRITES) {
    flag_error(stream, EBADF);
    return 0;
  }
  size_t done = shred_write_all(stream->_fileno, from, size);
  if (done < size) flag_error(stream, errno);
  return done;
}

static size_t through_newline(const char *text, size_t size) {
  const char *newline = memchr(text, '\n', size);
  return newline ? (size_t)(newline + 1 - text) : size;
}

/* Some pending input, or 0 if there is none. */
static size_t take_pending(FILE *stream, char *to, size_t size, bool line) {
  if (stream->_flags & STREAM_IN_BACKUP && stream->_IO_read_ptr >= stream->_IO_read_end)
    leave_backup(stream);
  char *start = ONCE(stream->_IO_read_ptr);
  size = smaller(size, vetted(stream, start, ONCE(stream->_IO_read_end)));
  if (!size) return 0;
  if (line) size = through_newline(start, size);
  shred_export(to, start, size);
  stream->_IO_read_ptr = start + size;
  return size;
}

/* Read no further than a newline. What follows it is seen only by the secure stack. */
static ssize_t read_within_line(int fd, char *to, size_t size) {
  char ahead[READ_AHEAD_BYTES];
  ssize_t got = read(fd, ahead, smaller(size, sizeof ahead));
  if (got <= 0) return got;
  ssize_t kept = through_newline(ahead, got);
  if (kept < got && lseek64(fd, kept - got, SEEK_CUR) < 0) return -1;
  shred_export(to, ahead, kept);
  return kept;
}

/* Some devices accept a seek and ignore it, so only a regular file can take bytes back. */
static bool is_regular(int fd) {
  struct stat64 status;
  return !fstat64(fd, &status) && S_ISREG(status.st_mode);
}

static inline size_t take(FILE *stream, char *to, size_t size, bool line) {
  if (!size || shred_stream_flush(stream)) return 0;
  if (stream->_flags & STREAM_NO_READS) {
    flag_error(stream, EBADF);
    return 0;
  }
  shred_receive(to, size);
  bool ahead = line && is_regular(stream->_fileno);
  size_t done = 0;
  while (done < size && !(line && done && to[done - 1] == '\n')) {
    ssize_t got = take_pending(stream, to + done, size - done, line);
    if (!got && !(stream->_flags & _IO_EOF_SEEN)) {
      shred_stream_reset(stream);
      got = ahead ? read_within_line(stream->_fileno, to + done, size - done)
                  : read(stream->_fileno, to + done, line ? 1 : size - done);
    }
    if (got <= 0) {
      stream->_flags |= got ? _IO_ERR_SEEN : _IO_EOF_SEEN;
      break;
    }
    done += got;
  }
  return done;
}

size_t shred_stream_read(FILE *stream, void *to, size_t size) {
  return take(stream, to, size, false);
}

size_t shred_stream_read_line(FILE *stream, char *to, size_t size) {
  return take(stream, to, size, true);
}
