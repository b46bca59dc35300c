/* SPDX-License-Identifier: MIT */
/*
 * Streams as direct I/O: bytes move between the caller's memory and the kernel, and never rest in
 * a FILE's buffer. A stream is the shred's own, in its pool, or else one that glibc opened. That
 * one may hold pending input or output, which goes first, and is left as glibc can resume it.
 */
#ifndef PINFOLD_LIBC_STREAM_H
#define PINFOLD_LIBC_STREAM_H

#include "libc.h"

#include <stdio.h>

/* Bits of _flags, from glibc's libio/libio.h. <stdio.h> has _IO_EOF_SEEN and _IO_ERR_SEEN. */
enum {
  STREAM_NO_READS = 0x4,
  STREAM_NO_WRITES = 0x8,
  STREAM_IN_BACKUP = 0x100,
  STREAM_PUTTING = 0x800,
  STREAM_APPENDING = 0x1000,
  STREAM_IS_FILE = 0x2000,
  /* The upper half is 0xfbad in glibc's streams. */
  STREAM_OWN = 0x5eed0000,
};

static inline bool stream_is_own(const FILE *stream) {
  return (stream->_flags & ~0xffff) == STREAM_OWN;
}

/* Write out pending output. Returns 0 or EOF. It also vets the stream, so it comes first. */
int shred_stream_flush(FILE *stream);
/* How far the descriptor is ahead of the program. */
size_t shred_stream_unread(const FILE *stream);
/* Forget pending input and output. */
void shred_stream_reset(FILE *stream);
/* Flush, and give unread input back to a file that can seek. Returns 0 or EOF. */
int shred_stream_sync(FILE *stream);

/* These return the bytes moved, and flag the stream if an error or the file's end stops them. */
size_t shred_stream_write(FILE *stream, const void *from, size_t size);
size_t shred_stream_read(FILE *stream, void *to, size_t size);
size_t shred_stream_read_line(FILE *stream, char *to, size_t size);
size_t shred_write_all(int fd, const void *from, size_t size);

#endif
