/* SPDX-License-Identifier: MIT */
/*
 * Holds the in-shred libc to glibc. Each seeded trial runs outside a shred and then inside one,
 * and what the two runs saw must be the same. The argument multiplies the number of trials.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <shred.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wformat-security"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MOST_SIGHTS 8192

enum group {
  STRINGS,
  TABLES,
  NUMBERS,
  SORTING,
  FORMATS,
  FILES,
  SOCKETS,
  PROCESS,
  OWN,
  MIXED,
  STANDARD
};

static const struct {
  const char *name;
  unsigned trials;
} groups[] = {
    [STRINGS] = {"strings", 60},          [TABLES] = {"tables", 1},
    [NUMBERS] = {"numbers", 60},          [SORTING] = {"sorting", 20},
    [FORMATS] = {"formats", 60},          [FILES] = {"files", 1},
    [SOCKETS] = {"sockets", 1},           [PROCESS] = {"process", 1},
    [OWN] = {"own streams", 12},          [MIXED] = {"mixed streams", 24},
    [STANDARD] = {"standard streams", 4},
};

struct sight {
  int64_t line, value;
};

struct trial {
  enum group group;
  uint64_t random;
  char path[32];
  int sockets[2];
  FILE *stream;
  bool writing, sequential;
  size_t count;
  struct sight sights[MOST_SIGHTS];
};

static void see(struct trial *t, int line, int64_t value) {
  struct sight sight = {line, value};
  if (t->count == MOST_SIGHTS) abort();
  shred_export(&t->sights[t->count++], &sight, sizeof sight);
}

static int64_t hash(const void *bytes, size_t size) {
  uint64_t sum = 0;
  for (size_t i = 0; i < size; i++) sum = sum * 1000003 + ((const unsigned char *)bytes)[i] + 1;
  return sum;
}

static int64_t place(const void *at, const void *base) {
  return at ? (const char *)at - (const char *)base : -1;
}
static int sign(int value) { return (value > 0) - (value < 0); }

#define SEE(value) see(t, __LINE__, (int64_t)(value))
#define SEE_ERRNO(value) (errno = 0, SEE(value), SEE(errno))
#define SEE_BYTES(array) SEE(hash(&(array), sizeof(array)))
#define SEE_PLACE(at, base) SEE(place(at, base))
#define PICK(array) (array)[below(t, COUNT(array))]

/* Knuth's MMIX generator, whose upper bits are good. */
static uint32_t word(struct trial *t) {
  t->random = t->random * 6364136223846793005u + 1442695040888963407u;
  return t->random >> 32;
}

static unsigned below(struct trial *t, unsigned limit) { return word(t) % limit; }

/* Of any magnitude. */
static uint64_t number(struct trial *t) {
  uint64_t value = word(t);
  value = value << 32 | word(t);
  value >>= below(t, 64);
  return below(t, 4) ? value : -value;
}

static void invent(struct trial *t, char *text, size_t size, const char *letters) {
  memset(text, 0, size);
  for (size_t i = 0, length = below(t, size); i < length; i++)
    text[i] = letters[below(t, strlen(letters))];
}

static void strings(struct trial *t) {
  char a[16], b[4], to[48], *rest;
  invent(t, a, sizeof a, "aabA,\xe9");
  invent(t, b, sizeof b, "aabA,\xe9");
  size_t n = below(t, sizeof a), m = n % sizeof b;
  int c = "ab,\xe9"[below(t, 5)];
  SEE(strlen(a)), SEE(strnlen(a, n)), SEE(strspn(a, b)), SEE(strcspn(a, b));
  SEE(sign(strcmp(a, b))), SEE(sign(strncmp(a, b, m)));
  SEE(sign(strcasecmp(a, b))), SEE(sign(strncasecmp(a, b, m)));
  SEE_PLACE(strchr(a, c), a), SEE_PLACE(strrchr(a, c), a), SEE_PLACE(strchrnul(a, c), a);
  SEE_PLACE(index(a, c), a), SEE_PLACE(rindex(a, c), a), SEE_PLACE(strpbrk(a, b), a);
  SEE_PLACE(memchr(a, c, n), a), SEE_PLACE(memrchr(a, c, n), a);
  SEE_PLACE(strstr(a, b), a), SEE_PLACE(strcasestr(a, b), a),
      SEE_PLACE(memmem(a, n, b, strlen(b)), a);

#define SEE_COPY(call) (memset(to, '#', sizeof to), to[3] = 0, SEE_PLACE(call, to), SEE_BYTES(to))
  SEE_COPY(strcpy(to, a)), SEE_COPY(stpcpy(to, a)), SEE_COPY(strcat(to, a));
  SEE_COPY(strncpy(to, a, n)), SEE_COPY(stpncpy(to, a, n)), SEE_COPY(strncat(to, a, n));
  SEE_COPY(mempcpy(to, a, n)), SEE_COPY(memccpy(to, a, c, n)), SEE_COPY((bcopy(a, to, n), to));
  SEE_COPY((bzero(to, n), to)), SEE_COPY((explicit_bzero(to, n), to));
  strcpy(to, a);
  for (char *at = strtok_r(to, b, &rest); at; at = strtok_r(NULL, b, &rest)) SEE_PLACE(at, to);
  SEE_BYTES(to);
  for (rest = strcpy(to, a); rest;) SEE_PLACE(strsep(&rest, b), to);
  SEE_BYTES(to);
}

static void tables(struct trial *t) {
  static const int errors[] = {0,      EPERM,  ENOENT, EINTR,  EBADF,  EAGAIN,    ENOMEM,    EACCES,
                               EFAULT, EINVAL, EPIPE,  ERANGE, ENOSYS, EOVERFLOW, ECONNRESET};
  for (int c = -128; c < 256; c++) {
    SEE((*__ctype_b_loc())[c]), SEE((*__ctype_tolower_loc())[c]), SEE((*__ctype_toupper_loc())[c]);
    SEE((tolower)(c)), SEE((toupper)(c)), SEE((isascii)(c));
    SEE(!(isalnum)(c)), SEE(!(isalpha)(c)), SEE(!(isblank)(c)), SEE(!(iscntrl)(c));
    SEE(!(isdigit)(c)), SEE(!(isgraph)(c)), SEE(!(islower)(c)), SEE(!(isprint)(c));
    SEE(!(ispunct)(c)), SEE(!(isspace)(c)), SEE(!(isupper)(c)), SEE(!(isxdigit)(c));
  }
  for (size_t i = 0; i < COUNT(errors); i++)
    SEE(hash(strerror(errors[i]), strlen(strerror(errors[i]))));
}

static void numbers(struct trial *t) {
  static const char *const edges[] = {"",
                                      "0x",
                                      "0xg",
                                      "0X1f",
                                      "0b101",
                                      "-0B2",
                                      "017",
                                      "09",
                                      "zZ",
                                      "2147483647",
                                      "2147483648",
                                      "2147483649",
                                      "4294967295",
                                      "4294967296",
                                      "9223372036854775807",
                                      "9223372036854775808",
                                      "9223372036854775809",
                                      "18446744073709551615",
                                      "18446744073709551616",
                                      "0x10000000000000000"};
  static const char *const signs[] = {"", "-", "+", " \t-", "- "};
  static const int bases[] = {0, 0, 0, 10, 10, 16, 2, 8, 36, 1, 37, -1};
  for (int i = 0; i < 8; i++) {
    char text[40], digits[24], *end;
    invent(t, digits, sizeof digits, "0011234567899fx");
    strcpy(text, PICK(signs));
    strcat(text, i % 2 ? PICK(edges) : digits);
    int base = PICK(bases);
#define SEE_PARSED(parse) (end = NULL, SEE_ERRNO(parse(text, &end, base)), SEE_PLACE(end, text))
    SEE_PARSED(strtol), SEE_PARSED(strtoul), SEE_PARSED(strtoll), SEE_PARSED(strtoull);
    SEE_PARSED(strtoimax), SEE_PARSED(strtoumax), SEE(atoi(text)), SEE(atol(text)),
        SEE(atoll(text));
  }
  int64_t n = number(t) | 1;
  SEE(abs((int)n)), SEE(labs((long)n)), SEE(llabs(n));
  SEE((htonl)(n)), SEE((ntohl)(n)), SEE((htons)(n)), SEE((ntohs)(n));
}

SHRED_CALLABLE static int by_text(const void *a, const void *b) { return strcmp(a, b); }

static void sorting(struct trial *t) {
  char items[40][5], key[5];
  size_t count = below(t, 2) ? below(t, 4) : below(t, COUNT(items));
  for (size_t i = 0; i < COUNT(items); i++) invent(t, items[i], sizeof *items, "abc");
  qsort(items, count, sizeof *items, by_text);
  SEE_BYTES(items);
  for (int i = 0; i < 8; i++) {
    invent(t, key, sizeof key, "abc");
    const char *found = bsearch(key, items, count, sizeof *items, by_text);
    SEE(found ? hash(found, sizeof key) : -1);
  }
}

static double any_double(struct trial *t) {
  static const double edges[] = {0.0,
                                 -0.0,
                                 0.5,
                                 1.5,
                                 2.5,
                                 0.125,
                                 0.375,
                                 9.9999999,
                                 1e22,
                                 1e23,
                                 4.9e-324,
                                 1.7976931348623157e308,
                                 __builtin_inf(),
                                 -__builtin_inf(),
                                 __builtin_nan("")};
  union {
    uint64_t bits;
    double value;
  } any = {number(t)};
  switch (below(t, 3)) {
    case 0: return PICK(edges);
    case 1: return (int32_t)number(t) / 1024.0;
    default: any.bits ^= (uint64_t)word(t) << 32; return any.value;
  }
}

static void one_format(struct trial *t) {
  static const char *const widths[] = {"", "", "1", "7", "40"}, *const words[] = {"", "pin",
                                                                                  "a longer text",
                                                                                  NULL};
  static const char *const precisions[] = {"", "", "", ".", ".0", ".1", ".2", ".6", ".25", ".1100"};
  static const char *const sizes[] = {"", "hh", "h", "l", "z", "t", "ll", "j"};
  char format[40] = "<%*.*d|%", to[1500], kind = "diuoxXpcsm%ffF"[below(t, 14)];
  invent(t, format + strlen(format), 4, "-+ #0");
  if (kind == 'm') *strchrnul(format, '#') = 0;
  strcat(format, PICK(widths));
  strcat(format, PICK(precisions));
  unsigned size = strchr("diuoxX", kind) ? below(t, COUNT(sizes)) : 0;
  strcat(strncat(strcat(format, sizes[size]), &kind, 1), ">");

  int width = (int)below(t, 9) - 4, precision = (int)below(t, 5) - 2, first = below(t, 3);
  size_t room = below(t, 4) ? sizeof to : below(t, 12);
  uint64_t value = below(t, 6) ? number(t) : 0;
  memset(to, '#', sizeof to);
  errno = ENOENT;
#define SEE_FORMAT(argument) SEE(snprintf(to, room, format, width, precision, first, argument))
  if (kind == 's')
    SEE_FORMAT(PICK(words));
  else if (kind == 'p')
    SEE_FORMAT((void *)(uintptr_t)value);
  else if (kind == 'f' || kind == 'F')
    SEE_FORMAT(any_double(t));
  else if (size >= 6)
    SEE_FORMAT((long long)value);
  else if (size >= 3)
    SEE_FORMAT((long)value);
  else
    SEE_FORMAT((int)value);
  SEE_BYTES(to);
}

static void formats(struct trial *t) {
  for (int i = 0; i < 10; i++) one_format(t);
  char to[80] = "";
  long long n = number(t);
  SEE(sprintf(to, "%d %lld %.2f %s %llx", 1, n, 2.675, "end", n)), SEE_BYTES(to);
  SEE(snprintf(NULL, 0, "%lld", n));
}

#define SEE_STATUS(s)                                                                 \
  (SEE(s.st_mode), SEE(s.st_size), SEE(s.st_nlink), SEE(s.st_blksize), SEE(s.st_uid), \
   SEE(s.st_dev), SEE(s.st_blocks), SEE(labs(s.st_mtime - time(NULL)) < 100))

static void files(struct trial *t) {
  const off64_t far = 5ll << 30;
  char to[16] = "";
  struct stat status;
  struct stat64 wide;
  struct iovec parts[] = {{to, 2}, {to + 4, 3}};
  SEE_ERRNO(open(t->path, O_RDONLY)), SEE_ERRNO(stat(t->path, &status)),
      SEE_ERRNO(access(t->path, F_OK));
  int fd = open64(t->path, O_RDWR | O_CREAT, 0640);
  SEE(write(fd, "0123456789", 10)), SEE(pwrite(fd, "ab", 2, 3)), SEE(lseek(fd, 1, SEEK_SET));
  SEE(readv(fd, parts, 2)), SEE_BYTES(to), SEE(writev(fd, parts, 2)), SEE(fsync(fd));
  SEE(pread(fd, to, sizeof to, 2)), SEE_BYTES(to), SEE_ERRNO(isatty(fd)),
      SEE_ERRNO(lseek(fd, -1, SEEK_SET));
  SEE(fstat(fd, &status)), SEE_STATUS(status), SEE(stat(t->path, &status)), SEE_STATUS(status);
  SEE(lstat(t->path, &status)), SEE_STATUS(status);
  SEE(pwrite64(fd, "far", 3, far)), SEE(lseek64(fd, 0, SEEK_END)),
      SEE_ERRNO(lseek(fd, 0, SEEK_CUR));
  SEE(pread64(fd, to, sizeof to, far + 1)), SEE_BYTES(to), SEE_ERRNO(fstat(fd, &status));
  SEE(fstat64(fd, &wide)), SEE_STATUS(wide), SEE(stat64(t->path, &wide)), SEE_STATUS(wide);
  SEE(lstat64(t->path, &wide)), SEE_STATUS(wide);
  int other = openat64(AT_FDCWD, t->path, O_RDONLY | O_CLOEXEC);
  SEE(read(other, to, 4)), SEE_BYTES(to), SEE(fcntl(other, F_GETFD)), SEE(fcntl64(other, F_GETFL));
  SEE(dup2(fd, other) == other), SEE(close(other)), SEE_ERRNO(close(other));
  SEE(other = dup(fd)), SEE(close(other));
  SEE_ERRNO(other = openat(AT_FDCWD, t->path, O_RDONLY)), SEE(close(other));

  char *page = mmap64(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, far);
  SEE(hash(page, 4)), SEE(mprotect(page, 4096, PROT_NONE)), SEE(munmap(page, 4096));
  page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);
  SEE(hash(page, 4)), SEE(munmap(page, 4096));
  SEE_ERRNO(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 1) == MAP_FAILED);
  SEE(close(fd)), SEE(unlink(t->path)), SEE_ERRNO(unlink(t->path));

  int ends[2], waiting;
  SEE(pipe(ends)), SEE(dprintf(ends[1], "%1500d\nrest", 7)), SEE(close(ends[1]));
  SEE(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0)), SEE(ioctl(ends[0], FIONREAD, &waiting)),
      SEE(waiting);
  SEE_ERRNO(!fdopen(ends[0], "w")), SEE_ERRNO(!fopen(t->path, "r")),
      SEE_ERRNO(!fopen64(t->path, "?"));
  FILE *stream = fdopen(ends[0], "r");
  SEE(setvbuf(stream, NULL, _IOLBF, 0)), SEE(setvbuf(stream, NULL, 9, 0)),
      SEE(fileno(stream) == ends[0]);
  SEE_ERRNO(ftell(stream)), SEE(ungetc('!', stream));
  while (fgets(to, sizeof to, stream)) SEE_BYTES(to);
  SEE_ERRNO(fputc('x', stream)), SEE(ferror(stream)), SEE(fclose(stream));
}

static void sockets(struct trial *t) {
  char to[16] = "";
  SEE(send(t->sockets[0], "one", 3, 0)), SEE(sendto(t->sockets[0], "two", 3, 0, NULL, 0));
  SEE(recv(t->sockets[1], to, 4, MSG_PEEK)), SEE(recvfrom(t->sockets[1], to, 8, 0, NULL, NULL)),
      SEE_BYTES(to);
  SEE_ERRNO(recv(t->sockets[1], to, 1, MSG_DONTWAIT));
}

static int64_t now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000ll + now.tv_nsec / 1000;
}

static void process(struct trial *t) {
  SEE(getpid()), SEE(getppid()), SEE(gettid()), SEE(getuid()), SEE(geteuid());
  SEE(syscall(SYS_getpid)), SEE_ERRNO(syscall(SYS_close, -1)), SEE(sched_yield()),
      SEE(sched_getcpu() >= 0);
  SEE(kill(getpid(), 0)), SEE(raise(SIGURG)), SEE_ERRNO(raise(-1));
  uint64_t noise[40] = {0};
  SEE(getrandom(noise, 8, 0)), SEE(getentropy(noise + 1, 256)),
      SEE(noise[0] && noise[32] && !noise[33]);
  SEE_ERRNO(getentropy(noise, 257));
  struct timeval day;
  time_t stored, returned = time(&stored);
  SEE(returned == stored), SEE(gettimeofday(&day, NULL)), SEE(labs(day.tv_sec - stored) < 100);
  int64_t start_us = now_us();
  SEE(usleep(1000)), SEE(nanosleep(&(struct timespec){0, 1000000}, NULL)), SEE(sleep(0));
  SEE(now_us() - start_us >= 2000), SEE_ERRNO(nanosleep(&(struct timespec){0, -1}, NULL));
}

/* One random operation on a stream. */
static void step(struct trial *t, FILE *stream) {
  char text[600];
  unsigned kind = t->sequential ? below(t, 5) : below(t, 14),
           size = below(t, below(t, 2) ? 8 : 200);
  bool writing = kind >= 5 && kind < 10;
  /* C wants a seek between reading and writing. */
  if (writing != t->writing) SEE(fseek(stream, 0, SEEK_CUR));
  t->writing = writing;
  memset(text, '#', sizeof text);
  if (writing) invent(t, text, size + 1, "abcdefghijklmnopqrstuvwxyz\xff\n");
  int c;
  switch (kind) {
    case 0: SEE(fread(text, 1, 3 * size, stream)); break;
    case 1: SEE(fread(text, 3, size, stream)); break;
    case 2: SEE(!fgets(text, size * 3, stream)); break;
    case 3: SEE(size % 2 ? fgetc(stream) : getc_unlocked(stream)); break;
    case 4:
      SEE(c = getc(stream));
      if (!t->sequential) SEE(ungetc(c, stream));
      break;
    case 5: SEE(fwrite(text, 3, size, stream)); break;
    case 6: SEE(fputs(text, stream) >= 0); break;
    case 7: SEE(fputc(size - 100, stream)); break;
    case 8: SEE(fprintf(stream, "%s %*u\n", text, (int)size * 8, size)); break;
    case 9: SEE(fflush(stream)); break;
    case 10: SEE(fseek(stream, size * 9, SEEK_SET)); break;
    case 11:
      SEE(fseeko(stream, size, SEEK_END)), SEE(fseek(stream, -(long)size / 2, SEEK_CUR));
      break;
    case 12: SEE(ftell(stream)), SEE(ftello64(stream)); break;
    default:
      if (size % 2)
        rewind(stream);
      else
        clearerr(stream);
  }
  SEE_BYTES(text), SEE(feof(stream)), SEE(ferror(stream));
}

static FILE *open_any_way(struct trial *t) {
  static const char *const modes[] = {"r+", "r+b", "w+", "a+", "r", "we", "a"};
  return fopen(t->path, PICK(modes));
}

static void own(struct trial *t) {
  FILE *stream = open_any_way(t);
  for (int i = 0; i < 60; i++) step(t, stream);
  SEE(fclose(stream));
}

static void standard(struct trial *t) {
  char line[400];
  invent(t, line, sizeof line, "abc");
  SEE(puts(line) >= 0), SEE(putchar(getchar())), SEE(printf("%d", 1));
  if (below(t, 2)) return;
  SEE(fflush(NULL));
  errno = EPIPE;
  perror(below(t, 2) ? "prefix" : "");
}

static void run(struct trial *t, bool last) {
  switch (t->group) {
    case STRINGS: strings(t); break;
    case TABLES: tables(t); break;
    case NUMBERS: numbers(t); break;
    case SORTING: sorting(t); break;
    case FORMATS: formats(t); break;
    case FILES: files(t); break;
    case SOCKETS: sockets(t); break;
    case PROCESS: process(t); break;
    case OWN: own(t); break;
    case MIXED:
      if (last)
        SEE(fclose(t->stream));
      else
        step(t, t->stream);
      break;
    case STANDARD: standard(t); break;
  }
}

static void run_in_shred(struct trial *t, bool last) {
  shred_enter(0);
  run(t, last);
  shred_exit();
}

static void run_either(struct trial *t, bool inside, bool last) {
  if (inside)
    run_in_shred(t, last);
  else
    run(t, last);
}

static int filled(struct trial *t, int fd) {
  char text[9000];
  invent(t, text, sizeof text, below(t, 2) ? "abcdefghijklmnopqrstuvwxyz\xff" : "abcdefg\n");
  SEE(write(fd, text, strlen(text)));
  return fd;
}

static int filled_pipe(struct trial *t) {
  int ends[2];
  SEE(pipe(ends));
  close(filled(t, ends[1]));
  return ends[0];
}

/* glibc opens the stream, and shares the operations on it with shreds. */
static void mixed(struct trial *t, bool shreds) {
  static const int modes[] = {_IOFBF, _IOFBF, _IOLBF, _IONBF};
  t->sequential = !below(t, 4);
  t->stream = t->sequential ? fdopen(filled_pipe(t), "r") : open_any_way(t);
  if (below(t, 2)) setvbuf(t->stream, NULL, PICK(modes), 0);
  for (int i = 0; i <= 60; i++) {
    /* Another byte than was read makes glibc use its backup area. */
    if (!t->writing && !below(t, 8) && getc(t->stream) != EOF) SEE(ungetc('!', t->stream));
    run_either(t, below(t, 2) && shreds, i == 60);
  }
}

static void redirected(struct trial *t, bool shreds) {
  fflush(stdout);
  int input = filled_pipe(t), output = open(t->path, O_WRONLY | O_APPEND), saved[3];
  for (int fd = 0; fd < 3; fd++) {
    saved[fd] = dup(fd);
    dup2(fd ? output : input, fd);
  }
  for (int i = 0; i < 12; i++) run_either(t, below(t, 2) && shreds, false);
  while (getchar() != EOF) continue;
  clearerr(stdin);
  fflush(stdout);
  for (int fd = 0; fd < 3; fd++) dup2(saved[fd], fd), close(saved[fd]);
  close(input), close(output);
}

static void play(struct trial *t, enum group group, unsigned seed, bool shreds) {
  t->group = group, t->random = seed, t->count = 0, t->writing = t->sequential = false;
  snprintf(t->path, sizeof t->path, "/tmp/libc-%d", getpid());
  if (group >= OWN) close(filled(t, open(t->path, O_WRONLY | O_CREAT | O_TRUNC, 0600)));
  if (group == SOCKETS && socketpair(AF_UNIX, SOCK_STREAM, 0, t->sockets)) abort();

  if (group == MIXED)
    mixed(t, shreds);
  else if (group == STANDARD)
    redirected(t, shreds);
  else
    run_either(t, shreds, false);

  if (group == SOCKETS) close(t->sockets[0]), close(t->sockets[1]);
  if (group < OWN) return;
  char bytes[4096];
  int fd = open(t->path, O_RDONLY);
  for (ssize_t got; (got = read(fd, bytes, sizeof bytes)) > 0;) SEE(hash(bytes, got));
  close(fd), unlink(t->path);
}

int main(int argc, char **argv) {
  static struct trial outside, inside;
  unsigned factor = argc > 1 ? atoi(argv[1]) : 1;
  size_t compared = 0;
  /* It has no extended attributes, so a file that a shred opens does not become private. */
  if (mount("ramfs", "/tmp", "ramfs", 0, NULL)) return 2;
  for (size_t group = 0; group < COUNT(groups); group++) {
    for (unsigned seed = 0; seed < groups[group].trials * factor; seed++) {
      play(&outside, group, seed, false);
      play(&inside, group, seed, true);
      see(&outside, 0, 0), see(&inside, 0, 0); /* The ends must meet too. */
      for (size_t i = 0; i < outside.count; i++, compared++) {
        struct sight want = outside.sights[i], got = inside.sights[i];
        if (want.line == got.line && want.value == got.value) continue;
        fprintf(stderr,
                "%s, seed %u, result %zu: glibc gives %" PRId64 " at line %d, a shred %" PRId64
                " at line %d\n",
                groups[group].name, seed, i, want.value, (int)want.line, got.value, (int)got.line);
        return 1;
      }
    }
  }
  printf("%zu results agree\n", compared);
  return 0;
}
