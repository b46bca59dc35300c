// SPDX-License-Identifier: MIT
// Keeps the program's signal handlers out of shreds, as the driver does: a fault ends the shred,
// and any other signal waits for its end. The library's sigaction() takes the place of libc's.
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "settings.h"
#include "signal_frame.h"
#include "state.h"
#include "thread.h"

// Handlers that would have had the thread's own stack run on this one.
#define SIGNAL_STACK_BYTES (1 << 20)

// glibc's own.
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

// What the program asked for, where the kernel has on_signal().
static struct sigaction wanted[NSIG];

static uint64_t bit_of(int number) { return UINT64_C(1) << (number - 1); }

// Raised by an instruction, which cannot be run again later.
static bool is_fault(int number) {
  return bit_of(number) & (bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGILL) | bit_of(SIGTRAP) |
                           bit_of(SIGFPE) | bit_of(SIGSYS));
}

static void on_signal(int number, siginfo_t *info, void *context);

// A handler starts with every key closed, so it could not run on a secure stack.
static int install(int number, struct sigaction action, struct sigaction *old) {
  action.sa_sigaction = on_signal;
  action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
  return __sigaction(number, &action, old);
}

// Blocks the signal for the code that it has interrupted, and makes it pending again.
static void defer(int number, siginfo_t *info, ucontext_t *interrupted) {
  const int before = errno;
  sigset_t alone;

  sigemptyset(&alone);
  sigaddset(&alone, number);
  pthread_sigmask(SIG_BLOCK, &alone, NULL);
  if (!sigismember(&interrupted->uc_sigmask, number)) {
    sigaddset(&interrupted->uc_sigmask, number);
    __atomic_or_fetch(&shred_self.deferred, bit_of(number), __ATOMIC_RELAXED);
  }
  if (wanted[number].sa_flags & SA_RESETHAND) install(number, wanted[number], NULL);
  syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info);
  errno = before;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  const bool ends_shred = is_fault(number) && shred_self.pool;

  if (ends_shred) {
    forget_place(context);
    shred_leave();
  } else if (shred_self.is_busy && !(is_fault(number) && info->si_code > 0)) {
    return defer(number, info, context);
  }
  // A handler with one parameter ignores the other two, as it does when the kernel calls it.
  wanted[number].sa_sigaction(number, info, context);
  // The key that the shred had open may be another pool's by now.
  if (ends_shred && shred_settings.uses_keys) forget_rights(context);
}

void shred_resume_signals(void) {
  const uint64_t deferred = __atomic_exchange_n(&shred_self.deferred, 0, __ATOMIC_RELAXED);
  sigset_t signals;

  sigemptyset(&signals);
  for (int number = 1; number < NSIG; number++) {
    if (deferred & bit_of(number)) sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static __attribute__((cold, noinline)) bool find_signal_stack(void) {
  stack_t stack;

  sigaltstack(NULL, &stack);
  if (stack.ss_flags & SS_DISABLE) {
    // Its lowest page is a guard.
    stack = (stack_t){.ss_size = SIGNAL_STACK_BYTES};
    stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack.ss_sp == MAP_FAILED) return false;
    mprotect(stack.ss_sp, PAGE_BYTES, PROT_NONE);
    sigaltstack(&stack, NULL);
    shred_self.owns_signal_stack = true;
  }
  shred_self.signal_stack = stack;
  return true;
}

// Once a handler has left the signal stack, the kernel would put the next frame over its own.
static __attribute__((cold, noinline)) void defer_all(void) {
  sigset_t all, before;

  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  for (int number = 1; number < NSIG; number++) {
    if (sigismember(&all, number) > sigismember(&before, number)) {
      shred_self.deferred |= bit_of(number);
    }
  }
}

bool shred_prepare_signals(void) {
  const stack_t *stack = &shred_self.signal_stack;

  if (!stack->ss_size && !find_signal_stack()) return false;
  if ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack->ss_sp < stack->ss_size) defer_all();
  return true;
}

void shred_free_signal_stack(void) {
  if (shred_self.owns_signal_stack && !sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL)) {
    munmap(shred_self.signal_stack.ss_sp, SIGNAL_STACK_BYTES);
  }
  shred_self.owns_signal_stack = false;
  shred_self.signal_stack.ss_size = 0;
}

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (shred_driver.unprotected || number < 1 || number >= NSIG) {
    return __sigaction(number, action, old);
  }

  const struct sigaction before = wanted[number];
  const bool has_handler = action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;

  if (has_handler) wanted[number] = *action;
  if (has_handler ? install(number, *action, old) : __sigaction(number, action, old)) return -1;
  if (old && old->sa_sigaction == on_signal) *old = before;
  return 0;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;

  return sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

sighandler_t signal(int number, sighandler_t handler) {
  return set_handler(number, handler, SA_RESTART);
}

// What signal() stands for in strict ISO C.
sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}
