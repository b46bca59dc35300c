// SPDX-License-Identifier: MIT
// Threads, stacks and signals, which the paper does without.
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "probes.h"

#define THREADS 6
#define ROUNDS 100

static struct salus_layout shared, other;
static atomic_int stage, handled;

// There are more of these than stacks, and each also makes and destroys compartments of its own.
static void *work(void *number) {
  for (int i = 0; i < ROUNDS; i++) {
    move_to((intptr_t)number + i / 10);
    CHECK(ASK(&shared, CALL, &other, 0, ORDER(WAIT, &stage)) == 0);
    CHECK(salus_entry(&shared, OBEY)(ORDER(COUNT, NULL, 1)) > 0);
    if (i % 5) continue;
    struct salus_layout own;
    if (i % 20) {
      CHECK(salus_clone(&shared, &own) > 0);
    } else {
      own = new_probe(i % 40 ? SALUS_STRICT : 0);
    }
    CHECK(ASK(&own, COUNT, NULL, 1) == 1 && read_denied(private_of(&own)));
    CHECK(ASK(&own, CALL, &shared, 0, ORDER(CALLER)) == own.id && ASK(&own, DESTROY) == 0);
  }
  return NULL;
}

static void *stay_inside(void *until) { return (void *)ASK(&shared, WAIT, &stage, (long)until); }
static void *call_plainly(void *unused) { return (void *)salus_entry(&shared, ANSWER)(NULL); }
static void *call(void *unused) { return (void *)salus_call(&shared, ANSWER, NULL, NULL); }
static void count_signal(int number) { handled++; }

static void wait_for_a_stack(void) {
  pthread_t inside[PROBE_STACKS], waiting[2];
  void *result;

  stage = 0;
  signal(SIGUSR1, count_signal);
  for (int i = 0; i < PROBE_STACKS; i++) inside[i] = start_thread(stay_inside, PROBE_STACKS + 1);
  spin_until(&stage, PROBE_STACKS);
  for (int i = 0; i < 2; i++) {
    waiting[i] = start_thread(i ? call : call_plainly, 0);
    usleep(20000);
    // A handler runs meanwhile, and the wait goes on.
    CHECK(pthread_kill(waiting[i], SIGUSR1) == 0);
    spin_until(&handled, i + 1);
    CHECK(pthread_tryjoin_np(waiting[i], NULL) == EBUSY);
  }
  stage++;
  for (int i = 0; i < 2; i++) CHECK(pthread_join(waiting[i], &result) == 0 && result == (void *)42);
  for (int i = 0; i < PROBE_STACKS; i++) CHECK(pthread_join(inside[i], NULL) == 0);
}

static long nest(int depth) {
  struct salus_layout probes[SALUS_MAX_DEPTH + 1];
  struct order orders[SALUS_MAX_DEPTH + 1];

  for (int i = 0; i < depth; i++) {
    probes[i] = i % PROBE_STACKS ? probes[i - 1] : new_probe(0);
    orders[i] = (struct order){CALL, &probes[i + 1], 0, &orders[i + 1]};
  }
  orders[depth - 1] = (struct order){COUNT, NULL, 7};
  return salus_call(probes, OBEY, orders, NULL);
}

CASE(124, compartment_threads,
     "threads share a compartment, each on a stack of its own, and wait when none is free") {
  pthread_t threads[THREADS];

  shared = new_probe(SALUS_STRICT);
  other = new_probe(0);
  for (int i = 0; i < THREADS; i++) threads[i] = start_thread(work, i);
  for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
  CHECK(ASK(&shared, COUNT) == THREADS * ROUNDS && stage == THREADS * ROUNDS);
  wait_for_a_stack();

  const long outer = ASK(&shared, FIND_STACK),
             inner = ASK(&shared, CALL, &shared, 0, ORDER(FIND_STACK));
  CHECK(outer - inner == (long)(shared.shape.stack_bytes + SALUS_GUARD_BYTES));
  CHECK(ASK(&shared, CALL, &shared, 0, ORDER(CALL, &shared, 0, ORDER(COUNT))) == -EDEADLK);
  CHECK(nest(SALUS_MAX_DEPTH) == 7 && nest(SALUS_MAX_DEPTH + 1) == -ELOOP);

  char *bottom = (char *)shared.start + salus_span(&shared.shape) - shared.shape.stack_bytes;
  char *fault = attempt(&shared, ORDER(OVERFLOW), NULL);
  CHECK(fault < bottom && fault >= bottom - PAGE && ASK(&shared, COUNT) == THREADS * ROUNDS);

  // This frame would end in the next stack.
  fault = attempt(&shared, ORDER(LEAP, NULL, shared.shape.stack_bytes + SALUS_GUARD_BYTES), NULL);
  CHECK(fault < bottom && fault >= bottom - SALUS_GUARD_BYTES && ASK(&shared, LEAP, NULL, PAGE));
}

static char *secret;
static struct sigaction recover;
static sigjmp_buf interrupted;

static bool frame_has_token(const ucontext_t *frame) {
  const long token = TOKEN;

  return memmem(&frame->uc_mcontext, sizeof frame->uc_mcontext, &token, sizeof token);
}

static void look_around(int number, siginfo_t *info, void *frame) {
  CHECK(!frame_has_token(frame) && kernel_read_denied(secret));
  CHECK(salus_layout(__builtin_frame_address(0), NULL) == -ENOENT);
  handled++;
  if (number == SIGSEGV) recover.sa_sigaction(number, info, frame);
}

// A signal that is deferred has Linux restart the sleep, with a system call of its own.
static void *sleep_inside(void *unused) {
  // This system call takes two longs, whatever the width of time_t.
  const long span[] = {0, 60000000}, nap[6] = {(long)span};

  stage = 1;
  return (void *)ASK(&other, SYSTEM_CALL, nap, SYS_nanosleep);
}

static void leave_handler(int number) { siglongjmp(interrupted, 1); }

static void look_and_leave(int number, siginfo_t *info, void *frame) {
  look_around(number, info, frame);
  leave_handler(number);
}

// A temporary mask that lets a pending signal in ends the call, as a fault does.
static void check_temporary_mask(void) {
  const struct sigaction action = {.sa_sigaction = look_and_leave, .sa_flags = SA_SIGINFO};
  sigset_t pending, none;
  // With no descriptors, the kernel ignores the first argument.
  const long wait[6] = {TOKEN, 0, 0, (long)&none, _NSIG / 8};

  sigemptyset(&none);
  sigemptyset(&pending);
  sigaddset(&pending, SIGUSR2);
  CHECK(sigaction(SIGUSR2, &action, NULL) == 0 && sigprocmask(SIG_BLOCK, &pending, NULL) == 0);
  for (handled = 0; handled <= PROBE_STACKS;) {
    if (sigsetjmp(interrupted, 1)) continue;
    CHECK(raise(SIGUSR2) == 0);
    ASK(&shared, SYSTEM_CALL, wait, SYS_ppoll);
    CHECK(!"the call returned");
  }
}

static void check_restarts(void) {
  void *result;

  stage = handled = 0;
  CHECK(ASK(&other, DISABLE, NULL, SYS_restart_syscall) == 0);
  pthread_t thread = start_thread(sleep_inside, 0);
  spin_until(&stage, 1);
  usleep(20000);
  CHECK(pthread_kill(thread, SIGUSR1) == 0 && pthread_join(thread, &result) == 0);
  CHECK(result == NULL && handled == 1);

  // Without sigreturn, the rest of this sleep waits for whoever asks.
  signal(SIGALRM, leave_handler);
  for (volatile int inside = 0; inside < 2; inside++) {
    if (!sigsetjmp(interrupted, 1)) {
      ualarm(10000, 0);
      usleep(60000);
    }
    CHECK(inside ? ASK(&other, SYSTEM_CALL, NULL, SYS_restart_syscall) == -EINTR
                 : syscall(SYS_restart_syscall) == 0);
  }
}

CASE(125, compartment_signals,
     "a signal waits for the return, and a fault ends every call and shows no register") {
  const struct sigaction action = {.sa_sigaction = look_around, .sa_flags = SA_SIGINFO};

  shared = new_probe(SALUS_STRICT);
  other = new_probe(SALUS_STRICT);
  secret = private_of(&shared);
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGSEGV, &action, &recover) == 0);

  pthread_t thread = start_thread(stay_inside, 2);
  spin_until(&stage, 1);
  CHECK(pthread_kill(thread, SIGUSR1) == 0);
  usleep(30000);
  CHECK(handled == 0);
  stage = 2;
  CHECK(pthread_join(thread, NULL) == 0 && handled == 1);

  // More often than there are stacks, so each must have been given back.
  char *closed = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i <= PROBE_STACKS; i++) {
    CHECK(attempt(&other, ORDER(CALL, &shared, 0, ORDER(SPREAD_AND_READ, closed)), NULL) == closed);
  }
  CHECK(handled == 2 + PROBE_STACKS && ASK(&shared, SPREAD_AND_READ, secret + 16) == 0);

  // With a signal due at the return, a result of -ERESTARTSYS is still only a result.
  CHECK(ASK(&shared, SIGNAL, (long[6]){getpid(), SIGUSR1}, -512) == -512);
  CHECK(handled == 3 + PROBE_STACKS);
  check_temporary_mask();
  check_restarts();
}
