/* SPDX-License-Identifier: MIT */
/* Unformatted input and output. A shred takes no stream's lock, so the _unlocked forms are alike.
 */
#include "stream.h"

#undef fread_unlocked
#undef fwrite_unlocked

size_t fread(void *to, size_t size, size_t count, FILE *stream) {
  return size ? shred_stream_read(stream, to, size * count) / size : 0;
}

size_t fwrite(const void *from, size_t size, size_t count, FILE *stream) {
  return size ? shred_stream_write(stream, from, size * count) / size : 0;
}

char *fgets(char *to, int size, FILE *stream) {
  if (size <= 0) return NULL;
  int earlier_error = stream->_flags & _IO_ERR_SEEN;
  stream->_flags &= ~_IO_ERR_SEEN;
  size_t length = shred_stream_read_line(stream, to, size - 1);
  bool failed = (!length && size > 1) || (ferror(stream) && errno != EAGAIN);
  stream->_flags |= earlier_error;
  if (failed) return NULL;
  to[length] = 0;
  return to;
}

int fputs(const char *text, FILE *stream) {
  size_t length = strlen(text);
  return shred_stream_write(stream, text, length) == length ? 1 : EOF;
}

int fgetc(FILE *stream) {
  unsigned char byte;
  return shred_stream_read(stream, &byte, 1) ? byte : EOF;
}

int fputc(int c, FILE *stream) {
  unsigned char byte = c;
  return shred_stream_write(stream, &byte, 1) ? (int)shred_disclose(c & 0xff) : EOF;
}

/* The shred's own stream holds one byte. One of glibc's can only step back over the same byte. */
static bool push_back(FILE *stream, char byte) {
  if (stream_is_own(stream)) {
    if (shred_stream_unread(stream)) return false;
    shred_export(stream->_shortbuf, &byte, 1);
    stream->_IO_read_ptr = stream->_shortbuf;
    stream->_IO_read_end = stream->_shortbuf + 1;
    return true;
  }
  char last;
  if (stream->_IO_read_ptr > stream->_IO_read_base) {
    stream->_IO_read_ptr--;
    if (shred_stream_read(stream, &last, 1) && last == byte) {
      stream->_IO_read_ptr--;
      return true;
    }
  } else if (!fseek(stream, -1, SEEK_CUR) && shred_stream_read(stream, &last, 1) && last == byte) {
    return !fseek(stream, -1, SEEK_CUR);
  }
  shred_stop("ungetc() on a stream from outside the shred can only step back within a file");
}

int ungetc(int c, FILE *stream) {
  if (c == EOF || shred_stream_flush(stream) || !push_back(stream, (char)c)) return EOF;
  stream->_flags &= ~_IO_EOF_SEEN;
  return c & 0xff;
}

int puts(const char *text) {
  /* A short line goes out in one write, without the formatter. */
  char line[256];
  size_t length = strlen(text), staged = smaller(length, sizeof line - 1), head = length - staged;
  shred_export(line, text + head, staged);
  line[staged] = '\n';
  if (shred_stream_write(stdout, text, head) < head) return EOF;
  return shred_stream_write(stdout, line, staged + 1) > staged ? (int)length + 1 : EOF;
}

int getc(FILE *stream) { return fgetc(stream); }
int getchar(void) { return fgetc(stdin); }
int putc(int c, FILE *stream) { return fputc(c, stream); }
int putchar(int c) { return fputc(c, stdout); }

/* What glibc's inline getc_unlocked() and putc_unlocked() call when the buffer cannot serve. */
int __uflow(FILE *stream) { return fgetc(stream); }
int __overflow(FILE *stream, int c) { return c == EOF ? fflush(stream) : fputc(c, stream); }

int fgetc_unlocked(FILE *stream) { return fgetc(stream); }
int getc_unlocked(FILE *stream) { return fgetc(stream); }
int getchar_unlocked(void) { return getchar(); }
int fputc_unlocked(int c, FILE *stream) { return fputc(c, stream); }
int putc_unlocked(int c, FILE *stream) { return fputc(c, stream); }
int putchar_unlocked(int c) { return putchar(c); }
int fputs_unlocked(const char *text, FILE *stream) { return fputs(text, stream); }
char *fgets_unlocked(char *to, int size, FILE *stream) { return fgets(to, size, stream); }

size_t fread_unlocked(void *to, size_t size, size_t count, FILE *stream) {
  return fread(to, size, count, stream);
}

size_t fwrite_unlocked(const void *from, size_t size, size_t count, FILE *stream) {
  return fwrite(from, size, count, stream);
}
