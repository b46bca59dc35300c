/* SPDX-License-Identifier: MIT */
/* System calls about the process, its memory and time. The vDSO is not a shred's code. */
#include "libc.h"

#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

long syscall(long number, ...) {
  va_list rest;
  va_start(rest, number);
  long a = va_arg(rest, long), b = va_arg(rest, long), c = va_arg(rest, long);
  long d = va_arg(rest, long), e = va_arg(rest, long), f = va_arg(rest, long);
  va_end(rest);
  return with_errno(shred_syscall(number, a, b, c, d, e, f));
}

pid_t getpid(void) { return RAW(getpid); }
pid_t getppid(void) { return RAW(getppid); }
pid_t gettid(void) { return RAW(gettid); }
#ifdef SYS_getuid32
uid_t getuid(void) { return RAW(getuid32); }
uid_t geteuid(void) { return RAW(geteuid32); }
#else
uid_t getuid(void) { return RAW(getuid); }
uid_t geteuid(void) { return RAW(geteuid); }
#endif

int kill(pid_t process, int signal) { return CALL(kill, process, signal); }
int raise(int signal) { return CALL(tgkill, getpid(), gettid(), signal); }
int sched_yield(void) { return CALL(sched_yield); }

int sched_getcpu(void) {
  unsigned cpu;
  return CALL(getcpu, &cpu) ? -1 : (int)shred_disclose(cpu);
}

int munmap(void *at, size_t size) { return CALL(munmap, at, size); }
int mprotect(void *at, size_t size, int protection) { return CALL(mprotect, at, size, protection); }

ssize_t getrandom(void *to, size_t size, unsigned flags) {
  shred_receive(to, size);
  return CALL(getrandom, to, size, flags);
}

int getentropy(void *to, size_t size) {
  if (size > 256) return fail(EIO);
  shred_receive(to, size);
  for (size_t done = 0; done < size;) {
    long got = RAW(getrandom, (char *)to + done, size - done);
    if (got > 0)
      done += got;
    else if (got != -EINTR)
      return fail(got ? (int)-got : EIO);
  }
  return 0;
}

int clock_gettime(clockid_t clock, struct timespec *to) { return CALL(clock_gettime, clock, to); }
int gettimeofday(struct timeval *to, void *zone) { return CALL(gettimeofday, to, zone); }

time_t time(time_t *to) {
  struct timespec now;
  if (clock_gettime(CLOCK_REALTIME_COARSE, &now)) return -1;
  if (to) shred_export(to, &now.tv_sec, sizeof *to);
  return (time_t)shred_disclose(now.tv_sec);
}

int nanosleep(const struct timespec *span, struct timespec *left) {
  return CALL(nanosleep, span, left);
}

int usleep(useconds_t span_us) {
  struct timespec span = {span_us / 1000000, span_us % 1000000 * 1000};
  return nanosleep(&span, NULL);
}

unsigned sleep(unsigned seconds) {
  struct timespec span = {seconds, 0};
  return nanosleep(&span, &span) ? (unsigned)shred_disclose(span.tv_sec) : 0;
}
