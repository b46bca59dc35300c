// SPDX-License-Identifier: MIT
// Wraps the selftests' header of this name. It passes libc's timespec to futex_waitv, which takes
// 64-bit fields on every architecture, so on 32-bit ARM a short wait would last for decades.
#include <linux/time_types.h>

#define futex_waitv(...) futex_waitv_with_libc_time(__VA_ARGS__)
#include_next "futex2test.h"
#undef futex_waitv

static inline int futex_waitv(volatile struct futex_waitv *waiters, unsigned long count,
                              unsigned long flags, const struct timespec *until, clockid_t clock) {
  struct __kernel_timespec wide = {until->tv_sec, until->tv_nsec};

  return syscall(__NR_futex_waitv, waiters, count, flags, &wide, clock);
}
