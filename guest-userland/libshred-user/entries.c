// SPDX-License-Identifier: MIT
// Entries and exits.
#include <errno.h>
#include <shred.h>

#include "hint.h"
#include "hit.h"
#include "state.h"
#include "thread.h"
#include "unprotected.h"

__thread uint32_t shred_key;
__thread struct thread shred_self;

static pthread_key_t watcher;

static inline void become_idle(void) {
  atomic_signal_fence(memory_order_seq_cst);
  shred_self.is_busy = false;
  if (UNLIKELY(shred_self.deferred)) shred_resume_signals();
}

static inline __attribute__((always_inline)) void leave(void) {
  struct pool *pool = shred_self.pool;

  shred_key = 0;
  shred_self.pool = NULL;
  if (UNLIKELY(shred_self.stack)) {
    atomic_store_explicit(&shred_self.stack->stack_is_idle, true, memory_order_release);
    shred_self.stack = NULL;
  }
  if (HAS_KEYS && LIKELY(shred_self.domain != VISITING)) {
    close_domain(pool, shred_self.domain, shred_self.pin);
  } else {
    shred_end_visit(pool);
  }
  become_idle();
}

void shred_leave(void) { leave(); }

static void end_thread(void *unused) {
  if (shred_self.pool) shred_leave();
  shred_free_signal_stack();
  // Another destructor may still enter a shred.
  shred_self.is_watched = false;
}

void shred_watch_threads(void) {
  if (pthread_key_create(&watcher, end_thread)) shred_die("no thread-specific key is left");
}

static __attribute__((cold, noinline)) bool watch_thread(void) {
  static atomic_uint threads;

  if (!shred_self.number) shred_self.number = ++threads;
  return shred_self.is_watched = !pthread_setspecific(watcher, &shred_self);
}

static __attribute__((cold, noinline)) int give_up(int err) {
  become_idle();
  return err;
}

// Apart, so that the baseline does not save the registers that this needs.
static __attribute__((noinline)) int enter(int number) {
  if (number < 0) return -EINVAL;
  if (shred_self.is_busy) return -EBUSY;
  if (!shred_self.is_watched && !watch_thread()) return -ENOMEM;

  shred_self.is_busy = true;
  shred_self.hint = take_hint();
  atomic_signal_fence(memory_order_seq_cst);
  struct pool *pool = shred_find_pool(number);
  int domain = VISITING;

  if (!pool) return give_up(-ENOMEM);
  if (HAS_KEYS && LIKELY(shred_settings.uses_keys)) {
    if ((domain = pin_domain(pool, &shred_self.pin)) == REFUSED) return give_up(-ENOSPC);
  } else {
    shred_begin_visit(pool);
  }
  shred_self.pool = pool;
  shred_self.domain = domain;
  shred_key = SHREDS_KEY(number);
  if (LIKELY(domain != VISITING)) open_domain(domain);
  return 0;
}

int shred_enter(int pool) {
  return shred_driver.unprotected ? enter_unprotected(pool) : enter(pool);
}

int shred_exit(void) {
  if (shred_driver.unprotected) return exit_unprotected();
  if (!shred_self.pool) return -EPERM;

  const struct extent *stack = shred_self.stack;
  const char *here = __builtin_frame_address(0);
  if (stack && stack->blocks - SHREDS_STACK_BYTES <= here && here < stack->blocks) return -EBUSY;
  leave();
  return 0;
}

int shred_call(int pool, void (*fn)(void *), void *arg) {
  if (shred_driver.unprotected) return call_unprotected(pool, fn, arg);

  const int err = shred_enter(pool);
  if (err) return err;
  if (!shred_prepare_signals() || !(shred_self.stack = shred_take_stack(shred_self.pool))) {
    shred_leave();
    return -ENOMEM;
  }
  shred_call_on_stack(arg, fn, shred_self.stack->blocks);
  return shred_exit();
}
