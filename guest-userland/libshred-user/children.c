// SPDX-License-Identifier: MIT
// Refuses new threads and processes inside a shred, as the driver does. A new thread would inherit
// an open key that it has not pinned. These functions take the place of libc's.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <threads.h>
#include <unistd.h>

#include "thread.h"

// glibc's own. Only its static library has the last two. The second of its names for
// pthread_create() brings that into a static link, and a dynamic link overlooks it.
pid_t __fork(void);
extern __typeof__(pthread_create) __pthread_create __attribute__((weak));
__asm__(".globl __pthread_create_2_1");

pid_t fork(void) {
  if (!shred_self.is_busy) return __fork();
  errno = EPERM;
  return -1;
}

static int create(pthread_t *id, const pthread_attr_t *attributes, void *(*body)(void *),
                  void *argument) {
  if (shred_self.is_busy) return EPERM;

  __typeof__(pthread_create) *libcs = __pthread_create ?: dlsym(RTLD_NEXT, "pthread_create");
  return libcs(id, attributes, body, argument);
}

extern __typeof__(pthread_create) pthread_create __attribute__((alias("create")));

// Both kinds of thread return their result in the same register.
int thrd_create(thrd_t *id, thrd_start_t body, void *argument) {
  const int error = create(id, NULL, (void *(*)(void *))(void (*)(void))body, argument);

  return !error ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}
