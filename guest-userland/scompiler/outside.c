// SPDX-License-Identifier: MIT
// The ordinary side of a gate. Nothing here is trusted.
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../libshred/directory.h"
#include "../libshred/hint.h"
#include "runtime/layout.h"

#define PAGE 4096
#define IDLE_STACKS 64

// Set under the policy "none". It is among the constants, which the driver seals with the code.
static const volatile bool unprotected __attribute__((section(".rodata.shred")));

const struct shreds_listing *__shred_directory;

// False if it is sealed: then the driver does protect, and its answer was forged.
static bool note_unprotected(void) {
  void *page = __builtin_align_down((void *)&unprotected, PAGE);

  if (mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC)) return false;
  int device = open(SHREDS_DEVICE, O_RDONLY | O_CLOEXEC);
  __shred_directory = map_directory(device);
  close(device);
  __atomic_store_n((volatile bool *)&unprotected, true, __ATOMIC_RELAXED);
  return true;
}

static _Atomic(char *) idle_tops[IDLE_STACKS];

static char *take_stack(void) {
  for (int i = 0; i < IDLE_STACKS; i++) {
    char *top = idle_tops[i] ? atomic_exchange(&idle_tops[i], NULL) : NULL;
    if (top) return top;
  }

  size_t room = 3 * STACK_BYTES + PAGE;
  char *area = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED) return NULL;
  char *bottom = __builtin_align_up(area + PAGE, 2 * STACK_BYTES), *top = bottom + STACK_BYTES;
  if (bottom - PAGE > area) munmap(area, bottom - PAGE - area);
  if (top < area + room) munmap(top, area + room - top);
  return mprotect(bottom, STACK_BYTES, PROT_READ | PROT_WRITE) ? NULL : top;
}

static void return_stack(char *top) {
  for (int i = 0; i < IDLE_STACKS; i++) {
    if (atomic_compare_exchange_strong(&idle_tops[i], &(char *){NULL}, top)) return;
  }
  munmap(top - STACK_BYTES - PAGE, STACK_BYTES + PAGE);
}

static int64_t run_unprotected(gate *pass, void *frame, int error, int pool) {
  char *top = take_stack();

  if (!top) return -ENOMEM;
  int64_t result = pass(frame, error, top, pool, 0);
  return_stack(top);
  return result;
}

// What shred_enter() would have returned, once the whole shred has run.
int __shred_pass(gate *pass, void *frame, int pool) {
  if (pool < 0) return -(errno = EINVAL);

  int error = errno;
  int64_t result = unprotected ? run_unprotected(pass, frame, error, pool)
                               : pass(frame, error, NULL, pool, take_hint());
  if (result == -EOPNOTSUPP && note_unprotected()) {
    result = run_unprotected(pass, frame, error, pool);
  }

  int value = (int)result;
  switch ((enum ending)(result >> 32)) {
    case RETURNED: errno = value; return 0;
    case CALLED_EXIT: exit(value);
    case CALLED_EXIT_AT_ONCE: _exit(value);
    case CALLED_ABORT: abort();
    case REFUSED: break;
  }
  // The pool's number is valid, so it is the kernel that does not know the request.
  errno = value == -EINVAL ? ENODEV : -value;
  return -errno;
}

// The program would have gone on into a shred's code without its pool.
_Noreturn void __shred_refused(int error, const char *where) {
  dprintf(STDERR_FILENO, "%s: cannot enter the shred: %s\n", where, strerror(-error));
  abort();
}

// A function that shreds share has its computed gotos checked on this side too.
_Noreturn void __shred_bad_jump(const char *where) { abort(); }

// A shred has its own of these. They yield to libshred's, if another compiler's code needs that.
__attribute__((weak)) void *spool_alloc(size_t size) {
  errno = EPERM;
  return NULL;
}

__attribute__((weak)) void spool_free(void *block) {
  if (block) errno = EPERM;
}
