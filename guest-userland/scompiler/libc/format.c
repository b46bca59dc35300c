/* SPDX-License-Identifier: MIT */
/* Conversions, after C17 7.21.6.1. Where that leaves a choice, they print what glibc does. */
#include "format.h"

#include <limits.h>

/* In the order of FLAG_NAMES. The last groups thousands, which the C locale does not. */
enum { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZEROS = 16 };
#define FLAG_NAMES "-+ #0'"

struct spec {
  unsigned flags;
  size_t width;
  int precision; /* Negative if there is none. */
  size_t bytes;  /* Of an integer argument. */
};

static void repeat(struct sink *sink, char c, size_t count) {
  char run[32];
  memset(run, c, sizeof run);
  for (; count; count -= smaller(count, sizeof run))
    shred_sink_export(sink, run, smaller(count, sizeof run));
}

/* Start a field whose body has `size` bytes. Returns how many spaces must follow the body. */
static size_t open_field(struct sink *sink, const struct spec *spec, const char *sign,
                         const char *radix, size_t size, bool zeros) {
  size += strlen(sign) + strlen(radix);
  size_t padding = spec->width > size ? spec->width - size : 0;
  bool left = spec->flags & LEFT;
  zeros = zeros && spec->flags & ZEROS;
  if (!left && !zeros) repeat(sink, ' ', padding);
  shred_sink_export(sink, sign, strlen(sign));
  shred_sink_export(sink, radix, strlen(radix));
  if (!left && zeros) repeat(sink, '0', padding);
  return left ? padding : 0;
}

static void put_word(struct sink *sink, const struct spec *spec, const char *sign, const char *word,
                     size_t size) {
  size_t after = open_field(sink, spec, sign, "", size, false);
  shred_sink_export(sink, word, size);
  repeat(sink, ' ', after);
}

static void put_text(struct sink *sink, const struct spec *spec, const char *text, size_t size) {
  size_t after = open_field(sink, spec, "", "", size, false);
  shred_sink_copy(sink, text, size);
  repeat(sink, ' ', after);
}

static void put_string(struct sink *sink, const struct spec *spec, const char *text) {
  size_t limit = spec->precision < 0 ? SIZE_MAX : (size_t)spec->precision;
  if (!text) text = limit < strlen("(null)") ? "" : "(null)";
  put_text(sink, spec, text, strnlen(text, limit));
}

static const char *sign_of(const struct spec *spec, bool negative) {
  return negative ? "-" : spec->flags & PLUS ? "+" : spec->flags & SPACE ? " " : "";
}

static void put_integer(struct sink *sink, const struct spec *spec, char kind, const char *sign,
                        uint64_t value) {
  unsigned base = kind == 'o' ? 8 : kind == 'x' || kind == 'X' ? 16 : 10;
  bool alternate = spec->flags & ALTERNATE;
  const char *radix = !alternate || !value || base != 16 ? "" : kind == 'X' ? "0X" : "0x";
  char digits[22];
  size_t size = 0;
  for (; value; value /= base) {
    unsigned digit = value % base;
    digits[sizeof digits - ++size] = digit + (digit < 10 ? '0' : (kind == 'X' ? 'A' : 'a') - 10);
  }
  size_t least = spec->precision < 0 ? 1 : spec->precision;
  size_t zeros = least > size ? least - size : alternate && base == 8;
  size_t after = open_field(sink, spec, sign, radix, zeros + size, spec->precision < 0);
  repeat(sink, '0', zeros);
  shred_sink_export(sink, digits + sizeof digits - size, size);
  repeat(sink, ' ', after);
}

static void put_double(struct sink *sink, const struct spec *spec, char kind, double value) {
  uint64_t bits = __builtin_bit_cast(uint64_t, value);
  const char *sign = sign_of(spec, bits >> 63);
  if ((bits >> 52 & 0x7ff) == 0x7ff) {
    const char *lower = bits << 12 ? "nan" : "inf", *upper = bits << 12 ? "NAN" : "INF";
    put_word(sink, spec, sign, kind == 'F' ? upper : lower, 3);
    return;
  }
  char digits[DECIMAL_POINT + DECIMAL_PLACES];
  size_t places = spec->precision < 0 ? 6 : spec->precision;
  shred_decimal(digits, bits, places);
  size_t whole = DECIMAL_POINT, point = places || spec->flags & ALTERNATE;
  while (whole > 1 && digits[DECIMAL_POINT - whole] == '0') whole--;
  size_t after = open_field(sink, spec, sign, "", whole + point + places, true);
  shred_sink_export(sink, digits + DECIMAL_POINT - whole, whole);
  shred_sink_export(sink, ".", point);
  shred_sink_export(sink, digits + DECIMAL_POINT, smaller(places, DECIMAL_PLACES));
  repeat(sink, '0', places - smaller(places, DECIMAL_PLACES));
  repeat(sink, ' ', after);
}

/* A width or a precision. Its magnitude exceeds INT_MAX if it does not fit. */
static int64_t parse_count(const char **format, va_list *arguments) {
  if (**format == '*') {
    ++*format;
    return va_arg(*arguments, int);
  }
  int64_t count = 0;
  for (; **format >= '0' && **format <= '9'; ++*format)
    if (count <= INT_MAX) count = count * 10 + (**format - '0');
  return count;
}

/* Read from after the % up to the conversion's letter. Returns NULL if a count is too large. */
static const char *parse_spec(struct spec *spec, const char *at, va_list *arguments) {
  const char *names = FLAG_NAMES;
  for (spec->flags = 0; *at && strchr(names, *at); at++)
    spec->flags |= 1 << (strchr(names, *at) - names);
  int64_t width = parse_count(&at, arguments), precision = -1;
  if (width < 0) {
    spec->flags |= LEFT;
    width = -width;
  }
  if (*at == '.') {
    at++;
    precision = parse_count(&at, arguments);
  }
  if (width > INT_MAX || precision > INT_MAX) return NULL;
  spec->width = width;
  spec->precision = precision;
  switch (*at) {
    case 'h': spec->bytes = at[1] == 'h' ? sizeof(char) : sizeof(short); break;
    case 'l': spec->bytes = at[1] == 'l' ? sizeof(long long) : sizeof(long); break;
    case 'j':
    case 'q':
    case 'L': spec->bytes = sizeof(long long); return at + 1;
    case 'z':
    case 't': spec->bytes = sizeof(size_t); return at + 1;
    default: spec->bytes = sizeof(int); return at;
  }
  return at + (at[1] == *at ? 2 : 1);
}

static void convert_integer(struct sink *sink, const struct spec *spec, char kind,
                            va_list *arguments) {
  uint64_t value = spec->bytes == 8 ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
  uint64_t top = 1ull << (8 * spec->bytes - 1), mask = top | (top - 1);
  bool is_signed = kind == 'd' || kind == 'i', negative = is_signed && value & top;
  put_integer(sink, spec, kind, is_signed ? sign_of(spec, negative) : "",
              (negative ? -value : value) & mask);
}

/* Returns false if the conversion is not supported. `at` is its letter. */
static bool convert(struct sink *sink, struct spec *spec, const char *at, va_list *arguments,
                    int error) {
  if (strchr("cs", *at) && at[-1] == 'l') return false;
  switch (*at) {
    case 'd':
    case 'i':
    case 'u':
    case 'o':
    case 'x':
    case 'X': convert_integer(sink, spec, *at, arguments); return true;
    case 'p': {
      uintptr_t address = (uintptr_t)va_arg(*arguments, void *);
      spec->flags |= ALTERNATE;
      if (address)
        put_integer(sink, spec, 'x', sign_of(spec, false), address);
      else
        put_word(sink, spec, "", "(nil)", 5);
      return true;
    }
    case 'f':
    case 'F':
      if (strchr("Lq", at[-1]) || (at[-1] == 'l' && at[-2] == 'l')) return false;
      put_double(sink, spec, *at, va_arg(*arguments, double));
      return true;
    case 'c': put_text(sink, spec, &(char){va_arg(*arguments, int)}, 1); return true;
    case 's': put_string(sink, spec, va_arg(*arguments, const char *)); return true;
    case 'm':
      if (spec->flags & ALTERNATE) return false;
      put_string(sink, spec, strerror(error));
      return true;
    case '%': shred_sink_export(sink, "%", 1); return true;
    default: return false;
  }
}

static _Noreturn void refuse(const char *conversion, size_t size) {
  char why[64] = "printf() in a shred does not support ";
  size_t used = strlen(why);
  shred_export(why + used, conversion, smaller(size, sizeof why - used - 1));
  shred_stop(why);
}

void shred_format(struct sink *sink, const char *format, va_list arguments) {
  int error = errno;
  va_list rest;
  va_copy(rest, arguments);
  while (!sink->failed) {
    const char *percent = strchrnul(format, '%');
    shred_sink_copy(sink, format, percent - format);
    if (!*percent) break;
    struct spec spec;
    const char *letter = parse_spec(&spec, percent + 1, &rest);
    if (!letter) {
      sink->failed = true;
      errno = EOVERFLOW;
      break;
    }
    if (!convert(sink, &spec, letter, &rest, error)) refuse(percent, letter + 1 - percent);
    format = letter + 1;
  }
  va_end(rest);
}
