// SPDX-License-Identifier: MIT
// Entries and exits. The driver holds a shred's state, so it stays right when a fault ends the
// shred.
#include <errno.h>
#include <fcntl.h>
#include <pinfold/shreds.h>
#include <pthread.h>
#include <shred.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "directory.h"
#include "hint.h"
#include "state.h"
#include "system_call.h"
#include "unprotected.h"

struct shred_driver shred_driver = {.device = -1};
__thread uint32_t shred_key;

// The driver knows where this thread's shred_key is.
static __thread bool watched;

static void forget_watch(void) { watched = false; }

// Ahead of the program's own constructors, and outside any region that it marks.
__attribute__((constructor(101))) static void open_device(void) {
  int device = open(SHREDS_DEVICE, O_RDWR | O_CLOEXEC);
  struct shreds_info info;

  shred_driver.device = device;
  shred_driver.unprotected = ioctl(device, SHREDS_INFO, &info) == 0 && !info.protects;
  shred_driver.directory = map_directory(device);
  mprotect(&shred_driver, sizeof shred_driver, PROT_READ);
  pthread_atfork(NULL, NULL, forget_watch);
}

static __attribute__((cold, noinline)) int fail(int err) {
  errno = -err;
  return err;
}

static __attribute__((cold, noinline)) void watch(void) {
  ioctl(shred_driver.device, SHREDS_WATCH, &shred_key);
  watched = true;
}

static inline int enter(int pool, unsigned long request, uintptr_t argument) {
  const int device = shred_driver.device;

  if (device < 0) return -ENODEV;
  const int err = system_call(SYS_ioctl, device, request | SHREDS_HINTED, argument, take_hint());
  if (err) return fail(err);
  if (!watched) watch();
  shred_key = SHREDS_KEY(pool);
  return 0;
}

int shred_enter(int pool) {
  return shred_driver.unprotected ? enter_unprotected(pool) : enter(pool, SHREDS_ENTER, pool);
}

// Not through the descriptor, which another thread could close to keep this one in its shred.
int shred_exit(void) {
  if (shred_driver.unprotected) return exit_unprotected();
  if (shred_driver.device < 0) return -ENODEV;

  // First, since the handlers of signals that have waited run before the call returns.
  uint32_t key = shred_key;
  shred_key = 0;
  const int err = system_call(SYS_prctl, SHREDS_PRCTL_EXIT, 0, 0, 0);
  if (__builtin_expect(!err, 1)) return 0;
  if (err == -EBUSY) shred_key = key;
  return fail(err);
}

int shred_call(int pool, void (*fn)(void *), void *arg) {
  struct shreds_call call = {.pool = pool};

  if (shred_driver.unprotected) return call_unprotected(pool, fn, arg);
  int err = enter(pool, SHREDS_CALL, (uintptr_t)&call);
  if (err) return err;
  shred_call_on_stack(arg, fn, (void *)(uintptr_t)call.stack_top);
  return shred_exit();
}
