// SPDX-License-Identifier: MIT
// The driver holds all of a shred's state, so it stays right when a fault ends the shred.
#include <errno.h>
#include <fcntl.h>
#include <pinfold/shreds.h>
#include <shred.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "backend.h"

#define PAGE 4096

// Read-only once it is set, or a stray write could switch protection off.
static struct {
  int device;
  bool unprotected;
} __attribute__((aligned(PAGE))) driver = {.device = -1};

// Ahead of the program's own constructors, and outside any region that it marks.
__attribute__((constructor(101))) static void open_device(void) {
  struct shreds_info info;

  driver.device = open(SHREDS_DEVICE, O_RDWR | O_CLOEXEC);
  driver.unprotected = ioctl(driver.device, SHREDS_INFO, &info) == 0 && !info.protects;
  mprotect(&driver, sizeof driver, PROT_READ);
}

static int request(unsigned long what, uintptr_t argument) {
  if (driver.device < 0) return -ENODEV;
  return ioctl(driver.device, what, argument) ? -errno : 0;
}

int shred_enter(int pool) {
  return driver.unprotected ? shred_plain_enter(pool) : request(SHREDS_ENTER, pool);
}

// Not through the descriptor, which another thread could close to keep this one in its shred.
int shred_exit(void) {
  if (driver.unprotected) return shred_plain_exit();
  if (driver.device < 0) return -ENODEV;
  return prctl(SHREDS_PRCTL_EXIT, 0, 0, 0, 0) ? -errno : 0;
}

int shred_call(int pool, void (*fn)(void *), void *arg) {
  struct shreds_call call = {.pool = pool};

  if (driver.unprotected) return shred_plain_call(pool, fn, arg);
  int err = request(SHREDS_CALL, (uintptr_t)&call);
  if (err) return err;
  shred_call_on_stack(arg, fn, (void *)(uintptr_t)call.stack_top);
  return shred_exit();
}

void *spool_alloc(size_t size) {
  struct shreds_alloc block = {.bytes = size};

  if (driver.unprotected) return shred_plain_alloc(size);
  return request(SHREDS_ALLOC, (uintptr_t)&block) ? NULL : (void *)(uintptr_t)block.address;
}

void spool_free(void *ptr) {
  if (!ptr) return;
  if (driver.unprotected) {
    shred_plain_free(ptr);
  } else {
    request(SHREDS_FREE, (uintptr_t)ptr);
  }
}
