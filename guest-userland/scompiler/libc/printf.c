/* SPDX-License-Identifier: MIT */
/* The printf family. A call writes once for every STAGE_BYTES of output. */
#include "format.h"

#include <limits.h>

static void drain(struct sink *sink) {
  size_t size = sink->held;
  sink->held = 0;
  if (sink->failed) return;
  sink->failed = size != (sink->stream ? shred_stream_write(sink->stream, sink->stage, size)
                                       : shred_write_all(sink->fd, sink->stage, size));
}

static void stage(struct sink *sink, const char *text, size_t size) {
  while (size) {
    if (sink->held == STAGE_BYTES) drain(sink);
    size_t part = smaller(size, STAGE_BYTES - sink->held);
    shred_export(sink->stage + sink->held, text, part);
    sink->held += part;
    text += part;
    size -= part;
  }
}

static inline void emit(struct sink *sink, const char *text, size_t size, bool checked) {
  sink->total += size;
  if (sink->stage) {
    stage(sink, text, size);
    return;
  }
  size = smaller(size, sink->room - sink->held);
  if (!size) return;
  if (checked)
    memcpy(sink->string + sink->held, text, size);
  else
    shred_export(sink->string + sink->held, text, size);
  sink->held += size;
}

void shred_sink_copy(struct sink *sink, const char *text, size_t size) {
  emit(sink, text, size, true);
}

void shred_sink_export(struct sink *sink, const char *text, size_t size) {
  emit(sink, text, size, false);
}

static int result_of(const struct sink *sink) {
  if (sink->failed) return -1;
  return sink->total > INT_MAX ? fail(EOVERFLOW) : (int)shred_disclose(sink->total);
}

static int print(FILE *stream, int fd, const char *format, va_list arguments) {
  char bytes[STAGE_BYTES];
  struct sink sink = {.stage = bytes, .stream = stream, .fd = fd};
  shred_format(&sink, format, arguments);
  drain(&sink);
  return result_of(&sink);
}

int vsnprintf(char *to, size_t size, const char *format, va_list arguments) {
  struct sink sink = {.string = to, .room = size ? size - 1 : 0};
  shred_format(&sink, format, arguments);
  if (size) to[sink.held] = 0;
  return result_of(&sink);
}

int vsprintf(char *to, const char *format, va_list arguments) {
  return vsnprintf(to, SIZE_MAX, format, arguments);
}

int vfprintf(FILE *stream, const char *format, va_list arguments) {
  return print(stream, -1, format, arguments);
}

int vdprintf(int fd, const char *format, va_list arguments) {
  return print(NULL, fd, format, arguments);
}
int vprintf(const char *format, va_list arguments) { return vfprintf(stdout, format, arguments); }

int printf(const char *format, ...) { RETURN_WITH_ARGUMENTS(format, vprintf(format, arguments)); }

int fprintf(FILE *stream, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, vfprintf(stream, format, arguments));
}

int dprintf(int fd, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, vdprintf(fd, format, arguments));
}

int sprintf(char *to, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, vsprintf(to, format, arguments));
}

int snprintf(char *to, size_t size, const char *format, ...) {
  RETURN_WITH_ARGUMENTS(format, vsnprintf(to, size, format, arguments));
}
