/* SPDX-License-Identifier: MIT */
/* The formatter behind the printf family, and where its output goes. */
#ifndef PINFOLD_LIBC_FORMAT_H
#define PINFOLD_LIBC_FORMAT_H

#include "stream.h"

#include <stdarg.h>

#define STAGE_BYTES 1024

struct sink {
  /* Output goes through the stage, on the secure stack, to the stream or else the descriptor. */
  char *stage;
  FILE *stream;
  int fd;
  /* With no stage, it goes to the string, and what exceeds `room` is only counted. */
  char *string;
  size_t room;

  size_t held; /* Bytes in the stage or the string. */
  uint64_t total;
  bool failed;
};

/* The program's own bytes: the format, %s and %c. Their way into a string is checked. */
void shred_sink_copy(struct sink *sink, const char *text, size_t size);
/* Bytes that the formatter made, which may go anywhere. */
void shred_sink_export(struct sink *sink, const char *text, size_t size);

void shred_format(struct sink *sink, const char *format, va_list arguments);

/* A double has at most 309 digits before the point and 1074 after it. One more takes a carry. */
#define DECIMAL_POINT 310
#define DECIMAL_PLACES 1074

/* The digits of a finite double's magnitude, rounded to nearest even at `places` after the point.
 */
void shred_decimal(char digits[DECIMAL_POINT + DECIMAL_PLACES], uint64_t bits, size_t places);

/* The body of a variadic function: `call` may use `arguments`, the ones after `last`. */
#define RETURN_WITH_ARGUMENTS(last, call) \
  va_list arguments;                      \
  va_start(arguments, last);              \
  int result = call;                      \
  va_end(arguments);                      \
  return result

#endif
