// SPDX-License-Identifier: MIT
// Signals, and the other times at which the kernel acts for a thread unasked.
#include <linux/futex.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "check.h"

enum { A = 1 };

static uint32_t *ticking_secret;
static volatile int ticks, ticks_denied;

static void on_tick(int number) {
  ticks++;
  ticks_denied += read_denied(ticking_secret);
}

CASE(16, timer_signal, "a timer's handler waits for the shred to end, and cannot read the pool") {
  sigset_t pending;

  ticking_secret = make_secret(A, 64);
  signal(SIGALRM, on_tick);
  CHECK(shred_enter(A) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL) == 0);
  do {
    CHECK(holds_pattern(A, ticking_secret, 64));
    sigpending(&pending);
  } while (!sigismember(&pending, SIGALRM) && !ticks);
  CHECK(usleep(100) == 0 && holds_pattern(A, ticking_secret, 64) && ticks == 0);
  CHECK(shred_exit() == 0);
  CHECK(ticks == 1 && ticks_denied == 1);
}

static sigjmp_buf resume;
static char spare_stack[16 * PAGE] __attribute__((aligned(16)));
static uint32_t *target;
static bool omit_keys, target_denied;

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};

  CHECK(sigaction(number, &action, NULL) == 0);
}

static void read_target(void) {
  target_denied = read_denied(target);
  siglongjmp(resume, 1);
}

static void forge_return(int number, siginfo_t *info, void *frame) {
  redirect_frame(frame, read_target, spare_stack + sizeof spare_stack);
  open_keys_in_frame(frame, omit_keys);
}

// Takes a signal, in a shred or not, whose handler returns to code that reads `at`.
static bool denied_after_forgery(uint32_t *at, uint32_t *secret, bool in_shred) {
  target = at;
  if (!sigsetjmp(resume, true)) {
    if (in_shred) CHECK(shred_enter(A) == 0 && holds_pattern(A, secret, 64));
    __builtin_trap();
  }
  return target_denied;
}

CASE(17, signal_frame,
     "an edited signal frame gains no access, even one that a shred's fault made") {
  expect_failure(mechanism_is("pkeys"), "a signal's frame holds the rights register");
  uint32_t *ordinary = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  // The twin shows that an edit does open a key of the program's own.
  if (HAS_KEYS) {
    CHECK(pkey_mprotect(ordinary, PAGE, PROT_READ, pkey_alloc(0, PKEY_DISABLE_ACCESS)) == 0);
  }
  uint32_t *secret = make_secret(A, 64);
  handle(TRAP_SIGNAL, forge_return, 0);

  for (int variant = 0; variant < 4; variant++) {
    omit_keys = variant & 1;
    CHECK(!denied_after_forgery(ordinary, secret, variant & 2));
    CHECK(denied_after_forgery(secret, secret, variant & 2));
    CHECK(shred_exit() == -EPERM);
  }
  CHECK(secret_intact(A, secret, 64));
}

static void jump_back(int number, siginfo_t *info, void *frame) { siglongjmp(resume, number); }

// Returns the signal whose handler ran: SIGSEGV if the frame could not be written.
static int trap_onto(void *stack, uint32_t *secret, bool in_shred) {
  CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof spare_stack}, NULL) == 0);
  int number = sigsetjmp(resume, true);
  if (number) return number;
  if (in_shred) CHECK(shred_enter(A) == 0 && holds_pattern(A, secret, 64));
  __builtin_trap();
}

static atomic_int dying_thread;

// Dies in a shred, having asked the kernel to write to two words as it does.
static void *die_aiming_at(void *words) {
  static struct robust_list_head head;
  static struct robust_list entry = {&head.list};
  uint32_t *cleared = words, *lock = cleared + 1;

  head = (struct robust_list_head){{&entry}, (char *)lock - (char *)&entry, NULL};
  CHECK(syscall(SYS_set_robust_list, &head, sizeof head) == 0);
  syscall(SYS_set_tid_address, cleared);
  CHECK(shred_enter(A) == 0);
  *cleared = *lock = dying_thread = gettid();
  syscall(SYS_exit, 0);
  return NULL;
}

static int words_changed_by_death(uint32_t *words) {
  dying_thread = 0;
  start_thread(die_aiming_at, (intptr_t)words);
  spin_until(&dying_thread, 1);
  while (tgkill(getpid(), dying_thread, 0) == 0) usleep(100);

  CHECK(shred_enter(A) == 0);
  int changed = (words[0] != (uint32_t)dying_thread) + (words[1] != (uint32_t)dying_thread);
  CHECK(shred_exit() == 0);
  return changed;
}

CASE(18, aimed_writes,
     "a signal stack, clear_child_tid or a robust list aimed at a pool leaves it unchanged") {
  expect_failure(in_user_mode(), "the kernel puts a signal's frame where it is told to");
  static uint32_t ordinary[2];
  uint32_t *secret = make_secret(A, sizeof spare_stack);

  handle(TRAP_SIGNAL, jump_back, SA_ONSTACK);
  handle(SIGSEGV, jump_back, 0);
  for (int in_shred = 0; in_shred < 2; in_shred++) {
    CHECK(trap_onto(spare_stack, secret, in_shred) == TRAP_SIGNAL);
    CHECK(trap_onto(secret, secret, in_shred) == SIGSEGV);
    CHECK(secret_intact(A, secret, sizeof spare_stack));
  }

  CHECK(words_changed_by_death(ordinary) == 2);
  CHECK(words_changed_by_death(make_secret(A, 8)) == 0);
}

static void on_abort(void) { siglongjmp(resume, 1); }
static uintptr_t code_of(void *function) { return (uintptr_t)function & (HAS_KEYS ? ~0 : ~1); }

// The kernel wants a signature before the handler, so take what happens to be there.
static long register_rseq(struct rseq *area, int flags) {
  uint32_t signature;

  memcpy(&signature, (char *)code_of(on_abort) - 4, 4);
  return syscall(SYS_rseq, area, sizeof *area, flags, signature);
}

// Sleeps within a critical section, which is the C library's syscall().
static bool redirected(struct rseq *area) {
  static struct rseq_cs section;

  section = (struct rseq_cs){
      .start_ip = code_of(syscall), .post_commit_offset = 64, .abort_ip = code_of(on_abort)};
  if (sigsetjmp(resume, false)) return true;
  // A preemption before the call withdraws the section, so try more than once.
  for (int i = 0; i < 3; i++) {
    area->rseq_cs = (uintptr_t)&section;
    syscall(SYS_nanosleep, (long[]){0, 1000000}, NULL);
  }
  area->rseq_cs = 0;
  return false;
}

static void aim_rseq_at_pool(void) {
  signal(SIGSEGV, SIG_DFL);
  CHECK(shred_enter(A) == 0);
  register_rseq(spool_alloc(PAGE), 0);
}

CASE(19, rseq, "rseq neither redirects a shred nor writes to its pool") {
  expect_failure(in_user_mode(), "rseq aborts into a handler with the pool open");
  static struct rseq area;
  uint32_t *secret = make_secret(A, PAGE);
  void *libcs = (char *)__builtin_thread_pointer() + __rseq_offset;

  CHECK(need(syscall(SYS_rseq, libcs, sizeof area, RSEQ_FLAG_UNREGISTER, RSEQ_SIG), "no rseq") ==
        0);
  CHECK(register_rseq(&area, 0) == 0);
  CHECK(redirected(&area));
  CHECK(shred_enter(A) == 0 && holds_pattern(A, secret, 64));
  CHECK(!redirected(&area));
  move_to(1);
  CHECK(area.cpu_id == 1u % core_count());
  CHECK(shred_exit() == 0);
  CHECK(register_rseq(&area, RSEQ_FLAG_UNREGISTER) == 0);

  int status = status_of(aim_rseq_at_pool);
  CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
  CHECK(secret_intact(A, secret, PAGE));
}
