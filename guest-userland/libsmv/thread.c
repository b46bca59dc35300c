// SPDX-License-Identifier: MIT
// Threads in views.
//
// libc keeps a thread's control block at the top of the stack that it is given, and reaches it
// from other threads: to join, to signal, to fork, and to keep a list. So libc gets a small stack
// that all views share, and the thread moves to its private one before it runs the program's code.

// Both forms of pthread_timedjoin_np() are defined here, so each must keep its own name.
#undef _TIME_BITS
#include "thread.h"

#include <signal.h>
#include <smv_lib.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <ucontext.h>

#include "heap.h"
#include "home.h"
#include "interpose.h"
#include "privacy.h"
#include "refusals.h"
#include "request.h"
#include "runtime.h"
#include "settings.h"

// Unless the program asks for a size. On ARM, 8 MiB each would end at 350 threads.
#define STACK_BYTES (SMV_ARENA_START ? 4 * SMV_SLOT_BYTES : SMV_SLOT_BYTES)
// For the control block, and for the destructors of thread-specific data.
#define SHARED_STACK_BYTES (48 << 10)

struct thread {
  struct thread *next;
  struct home *home;
  void *(*body)(void *);
  void *argument_then_result;

  // What libc was given. It is the program's own if there is no private stack.
  char *shared_stack;
  size_t shared_bytes;
  char *stack;
  size_t stack_bytes;
  ucontext_t *way_back;

  _Atomic pid_t finished_as;
  bool joined, detached;
};

__thread int private_domain;
static __thread struct thread *self;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *threads;
static size_t shared_stack_bytes, libc_stack_bytes;

static bool is_master(void) { return smv_request(SMV_WHICH_VIEW, 0, 0, 0) == SMV_MASTER; }

// The core must not call api/, or every program would seem to: see start.c.
static bool exists(int view) {
  return view != SMV_SELF && smv_request(SMV_GET, SMV_ORDINARY, view, 0) != -1;
}

static void discard(struct thread *thread) {
  if (thread->stack_bytes && thread->shared_stack) {
    heap_free(&heaps[RUNTIME_HEAP], thread->shared_stack);
  }
  home_leave(thread->home);
  heap_free(&heaps[RUNTIME_HEAP], thread);
}

// A detached thread uses its control block until the kernel has ended it.
static bool is_gone(const struct thread *thread) {
  return thread->joined ||
         (thread->detached && thread->finished_as && tgkill(getpid(), thread->finished_as, 0));
}

void threads_lock(void) {
  const int saved = errno;

  pthread_mutex_lock(&lock);
  for (struct thread **link = &threads, *thread; (thread = *link);) {
    if (is_gone(thread) && (self ? thread->home == self->home : is_master())) {
      *link = thread->next;
      discard(thread);
    } else {
      link = &thread->next;
    }
  }
  errno = saved;
}

void threads_unlock(void) { pthread_mutex_unlock(&lock); }

// The body may end by jumping to malloc(), which must then see the program as its caller. The
// linker puts this section before the border.
__attribute__((section(".text.hot"), noinline)) static void run_body(void) {
  self->argument_then_result = self->body(self->argument_then_result);
  // The way back to the shared stack must not unblock what the body has blocked.
  if (self->way_back) pthread_sigmask(SIG_BLOCK, NULL, &self->way_back->uc_sigmask);
}

static void unmap_stack(const struct thread *thread) {
  if (thread->stack) smv_request(SMV_UNMAP, (long)thread->stack, thread->stack_bytes, 0);
}

// Also after pthread_exit() or cancellation, which come back to the shared stack too.
static void finish(void *unused) {
  // Destructors may still allocate, and perhaps cannot reach libc's heap.
  heap_set_own(settings.share & SHARE_MAIN ? NULL : &heaps[RUNTIME_HEAP]);
  unmap_stack(self);
  self->finished_as = gettid();
}

static void *start(void *thread) {
  ucontext_t shared, private;

  self = thread;
  if (!(settings.share & SHARE_MALLOC)) heap_set_own(&heaps[self->home->heap]);
  private_domain = self->home->heap;
  unprotected_view = self->home->view;
  refusals_watch_thread();

  pthread_cleanup_push(finish, NULL);
  if (self->stack) {
    getcontext(&private);
    private.uc_link = self->way_back = &shared;
    private.uc_stack = (stack_t){.ss_sp = self->stack, .ss_size = self->stack_bytes};
    makecontext(&private, run_body, 0);
    swapcontext(&shared, &private);
  } else {
    run_body();
  }
  pthread_cleanup_pop(true);
  return self->argument_then_result;
}

// Returns 0 or -1.
static int give_stacks(struct thread *thread, pthread_attr_t *attributes) {
  void *given;
  size_t bytes;

  pthread_attr_getstack(attributes, &given, &bytes);
  if ((uintptr_t)given + bytes != 0) {
    privacy_withdraw(SHARE_STACKS);
    thread->shared_stack = given;
    thread->shared_bytes = bytes;
    return 0;
  }

  if (bytes > HEAP_BYTES_MAX) return smv_fail(ENOMEM);
  const bool chosen = bytes && bytes != libc_stack_bytes;
  thread->stack_bytes = chosen ? roundup(bytes + SMV_GUARD_BYTES, SMV_SLOT_BYTES) : STACK_BYTES;
  thread->shared_bytes = shared_stack_bytes;
  if (!(thread->shared_stack = heap_alloc(&heaps[RUNTIME_HEAP], shared_stack_bytes))) return -1;

  long stack = smv_request(SMV_MAP, thread->home->stacks, thread->stack_bytes, true);
  if (stack == -1) return -1;
  thread->stack = (char *)stack;
  return pthread_attr_setstack(attributes, thread->shared_stack, thread->shared_bytes);
}

// Under the lock. Only the master has to `bind`. Returns 0 or -1.
static int launch(struct home *home, bool bind, pthread_t *id, const pthread_attr_t *given,
                  void *(*body)(void *), void *argument) {
  struct thread *thread = heap_alloc(&heaps[RUNTIME_HEAP], sizeof *thread);
  pthread_attr_t attributes;
  int state, error;

  home->threads++;
  if (!thread) {
    home_leave(home);
    return smv_fail(ENOMEM);
  }
  // A shallow copy, which is not destroyed.
  pthread_attr_init(&attributes);
  if (given) attributes = *given;
  pthread_attr_getdetachstate(&attributes, &state);
  *thread = (struct thread){.next = threads,
                            .home = home,
                            .body = body,
                            .argument_then_result = argument,
                            .detached = state == PTHREAD_CREATE_DETACHED};

  if (give_stacks(thread, &attributes) || (bind && smv_request(SMV_BIND, home->view, 0, 0))) {
    error = errno;
  } else if ((error = LIBCS(pthread_create)(id, &attributes, start, thread)) == 0) {
    threads = thread;
    return 0;
  }
  if (bind) smv_request(SMV_BIND, SMV_MASTER, 0, 0);
  unmap_stack(thread);
  discard(thread);
  return smv_fail(error);
}

// For the master, under the lock. Returns the view or -1.
static int launch_in(int view, bool transient, pthread_t *id, const pthread_attr_t *attributes,
                     void *(*body)(void *), void *argument) {
  const bool fresh = view == NEW_SMV;

  if (fresh && (view = smv_request(SMV_CREATE_VIEW, 0, 0, 0)) == -1) return -1;
  struct home *home = home_for(view);
  if (home && launch(home, true, id, attributes, body, argument) == 0) {
    home->ends_with_threads |= transient;
    return view;
  }

  const int error = errno;
  if (fresh) {
    smv_request(SMV_KILL_VIEW, view, 0, 0);
    home_view_killed(view);
  }
  return smv_fail(error);
}

// The thread is in the caller's view, but libc gives it a stack and a heap in domain 0.
static int start_homeless(pthread_t *id, const pthread_attr_t *attributes, void *(*body)(void *),
                          void *argument) {
  privacy_withdraw(SHARE_HEAPS | SHARE_STACKS);
  return LIBCS(pthread_create)(id, attributes, body, argument);
}

int thread_create_in(int view, pthread_t *id, void *(*body)(void *), void *argument) {
  const int own = smv_request(SMV_WHICH_VIEW, 0, 0, 0);
  int result;

  if (!settings.started || !id || !body) return smv_fail(EINVAL);
  if (own != SMV_MASTER && (view != own || own == -1)) return smv_fail(EPERM);
  if (view == own && !self) {
    const int error = start_homeless(id, NULL, body, argument);
    return error ? smv_fail(error) : view;
  }

  threads_lock();
  if (self) {
    result = launch(self->home, false, id, NULL, body, argument) ?: view;
  } else if (view == NEW_SMV || exists(view)) {
    result = launch_in(view, false, id, NULL, body, argument);
  } else {
    result = smv_fail(EINVAL);
  }
  threads_unlock();
  return result;
}

PUBLIC int OURS(pthread_create)(pthread_t *id, const pthread_attr_t *attributes,
                                void *(*body)(void *), void *argument) {
  const int saved = errno;
  int result;

  if (!settings.started || (!self && (settings.views_only_on_request || !is_master()))) {
    return start_homeless(id, attributes, body, argument);
  }

  threads_lock();
  if (self) {
    result = launch(self->home, false, id, attributes, body, argument);
  } else if (settings.masters > 0) {
    settings.masters--;
    errno = LIBCS(pthread_create)(id, attributes, body, argument);
    result = errno ? -1 : 0;
  } else {
    result = launch_in(NEW_SMV, true, id, attributes, body, argument);
  }
  threads_unlock();

  const int error = result != -1 ? 0 : errno == ENOMEM || errno == ENOSPC ? EAGAIN : errno;
  errno = saved;
  return error;
}

// Under the lock. A pthread_t is the address of the control block.
static struct thread *thread_with(pthread_t id) {
  for (struct thread *thread = threads; thread; thread = thread->next) {
    if (id - (uintptr_t)thread->shared_stack < thread->shared_bytes && !thread->joined) {
      return thread;
    }
  }
  return NULL;
}

static int note_end(pthread_t id, bool joined) {
  pthread_mutex_lock(&lock);
  struct thread *thread = thread_with(id);
  if (thread) *(joined ? &thread->joined : &thread->detached) = true;
  pthread_mutex_unlock(&lock);
  return 0;
}

PUBLIC int OURS(pthread_join)(pthread_t id, void **result) {
  return LIBCS(pthread_join)(id, result) ?: note_end(id, true);
}

PUBLIC int OURS(pthread_tryjoin_np)(pthread_t id, void **result) {
  return LIBCS(pthread_tryjoin_np)(id, result) ?: note_end(id, true);
}

PUBLIC int OURS(pthread_timedjoin_np)(pthread_t id, void **result, const struct timespec *until) {
  return LIBCS(pthread_timedjoin_np)(id, result, until) ?: note_end(id, true);
}

#if __TIMESIZE == 32
// A program whose time_t has 64 bits calls this one instead.
int __pthread_timedjoin_np64(pthread_t id, void **result, const void *until);
PUBLIC int OURS(__pthread_timedjoin_np64)(pthread_t id, void **result, const void *until) {
  return LIBCS(__pthread_timedjoin_np64)(id, result, until) ?: note_end(id, true);
}
#endif

PUBLIC int OURS(pthread_detach)(pthread_t id) {
  return LIBCS(pthread_detach)(id) ?: note_end(id, false);
}

// Language runtimes ask this, to find their roots on the stack and to stop a runaway recursion.
PUBLIC int OURS(pthread_getattr_np)(pthread_t id, pthread_attr_t *attributes) {
  const int error = LIBCS(pthread_getattr_np)(id, attributes);

  pthread_mutex_lock(&lock);
  const struct thread *thread = error ? NULL : thread_with(id);
  if (thread && thread->stack && !thread->finished_as) {
    pthread_attr_setstack(attributes, thread->stack + SMV_GUARD_BYTES,
                          thread->stack_bytes - SMV_GUARD_BYTES);
  }
  pthread_mutex_unlock(&lock);
  return error;
}

static void before_fork(void) {
  pthread_mutex_lock(&lock);
  heaps_lock();
}

static void after_fork(void) {
  heaps_unlock();
  pthread_mutex_unlock(&lock);
}

static void in_child(void) {
  const int saved = errno;

  for (struct thread *thread = threads; thread; thread = thread->next) {
    thread->joined = thread != self;
  }
  if (!is_master()) heaps_forget_lost();
  after_fork();
  errno = saved;
}

void threads_prepare(void) {
  pthread_attr_t defaults;

  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &libc_stack_bytes);
  shared_stack_bytes = roundup(SHARED_STACK_BYTES + runtime_tls_bytes(), SPAN_BYTES);
  pthread_atfork(before_fork, after_fork, in_child);
}
