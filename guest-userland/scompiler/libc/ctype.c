/* SPDX-License-Identifier: MIT */
/* The C locale's character classes. glibc's macros index these tables from -128 to 255. */
#include "libc.h"

#include <ctype.h>

#define IN(c, first, last) ((c) >= (first) && (c) <= (last))
#define UPPER(c) IN(c, 'A', 'Z')
#define LOWER(c) IN(c, 'a', 'z')
#define DIGIT(c) IN(c, '0', '9')
#define ALNUM(c) (UPPER(c) || LOWER(c) || DIGIT(c))
#define CLASSES(c)                                                                             \
  (UPPER(c) * (_ISupper | _ISalpha) | LOWER(c) * (_ISlower | _ISalpha) | DIGIT(c) * _ISdigit | \
   (DIGIT(c) || IN((c) | 32, 'a', 'f')) * _ISxdigit | ALNUM(c) * _ISalnum |                    \
   ((c) == ' ' || IN(c, '\t', '\r')) * _ISspace | ((c) == ' ' || (c) == '\t') * _ISblank |     \
   IN(c, ' ', '~') * _ISprint | IN(c, '!', '~') * _ISgraph |                                   \
   (IN(c, '!', '~') && !ALNUM(c)) * _ISpunct | (IN(c, 0, 31) || (c) == 127) * _IScntrl)
/* A negative char maps to its unsigned value, except for EOF. */
#define TO_LOWER(c) ((c) + ((c) < -1) * 256 + UPPER(c) * 32)
#define TO_UPPER(c) ((c) + ((c) < -1) * 256 - LOWER(c) * 32)

#define ROW4(f, c) f(c), f(c + 1), f(c + 2), f(c + 3)
#define ROW16(f, c) ROW4(f, c), ROW4(f, c + 4), ROW4(f, c + 8), ROW4(f, c + 12)
#define ROW64(f, c) ROW16(f, c), ROW16(f, c + 16), ROW16(f, c + 32), ROW16(f, c + 48)
#define ROWS(f) \
  ROW64(f, -128), ROW64(f, -64), ROW64(f, 0), ROW64(f, 64), ROW64(f, 128), ROW64(f, 192)

static const unsigned short classes[] = {ROWS(CLASSES)};
static const int32_t lower[] = {ROWS(TO_LOWER)};
static const int32_t upper[] = {ROWS(TO_UPPER)};

const unsigned short **__ctype_b_loc(void) {
  static const unsigned short *const table = classes + 128;
  return (const unsigned short **)&table;
}

const int32_t **__ctype_tolower_loc(void) {
  static const int32_t *const table = lower + 128;
  return (const int32_t **)&table;
}

const int32_t **__ctype_toupper_loc(void) {
  static const int32_t *const table = upper + 128;
  return (const int32_t **)&table;
}

int tolower(int c) { return IN(c, -128, 255) ? TO_LOWER(c) : c; }
int toupper(int c) { return IN(c, -128, 255) ? TO_UPPER(c) : c; }
int isalnum(int c) { return CLASSES(c) & _ISalnum; }
int isalpha(int c) { return CLASSES(c) & _ISalpha; }
int isblank(int c) { return CLASSES(c) & _ISblank; }
int iscntrl(int c) { return CLASSES(c) & _IScntrl; }
int isdigit(int c) { return CLASSES(c) & _ISdigit; }
int isgraph(int c) { return CLASSES(c) & _ISgraph; }
int islower(int c) { return CLASSES(c) & _ISlower; }
int isprint(int c) { return CLASSES(c) & _ISprint; }
int ispunct(int c) { return CLASSES(c) & _ISpunct; }
int isspace(int c) { return CLASSES(c) & _ISspace; }
int isupper(int c) { return CLASSES(c) & _ISupper; }
int isxdigit(int c) { return CLASSES(c) & _ISxdigit; }
int isascii(int c) { return IN(c, 0, 127); }
