// SPDX-License-Identifier: MIT
// The interface's errors, the secure stack, and signals.
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

#include "check.h"

enum { A = 1, B = 2 };

#define TOKEN 0x7e57c0deu

// So that the search does not itself leave the token lying about in a register.
static volatile uint32_t complement = ~TOKEN;

static bool contains_token(const void *start, size_t bytes) {
  for (const volatile uint32_t *word = start; bytes >= 4; word++, bytes -= 4) {
    if ((*word ^ complement) == UINT32_MAX) return true;
  }
  return false;
}

static uint32_t *make_token(void) {
  CHECK(shred_enter(A) == 0);
  uint32_t *token = spool_alloc(4);
  *token = ~complement;
  CHECK(shred_exit() == 0);
  return token;
}

#define SPREAD(token)                           \
  __asm__ volatile(                             \
      ".fpu neon\n"                             \
      "ldr r2, [%0]; mov r3, r2; mov r12, r2\n" \
      "vdup.32 q0, r2; vdup.32 q15, r2"         \
      :                                         \
      : "r"(token)                              \
      : "r2", "r3", "r12", "d0", "d1", "memory")

static uint32_t *ticking_secret;
static volatile int ticks, ticks_denied;

static void on_tick(int number) {
  ticks++;
  ticks_denied += read_denied(ticking_secret);
}

CASE(16, "a timer's handler waits for the shred to end, and cannot read the pool") {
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

static void try_to_leave(void *result) {
  *(int *)result = shred_exit();
  CHECK(shred_enter(B) == -EBUSY);
}

CASE(20, "nested entries, stray exits and bad blocks are errors that change nothing") {
  uint32_t *secret = make_secret(A, 64);
  int result = 0;

  CHECK(shred_exit() == -EPERM);
  CHECK(shred_enter(-1) == -EINVAL);
  CHECK(spool_alloc(16) == NULL && errno == EPERM);
  spool_free(secret);

  CHECK(shred_enter(A) == 0);
  CHECK(shred_enter(A) == -EBUSY && shred_enter(B) == -EBUSY);
  CHECK(shred_call(A, try_to_leave, &result) == -EBUSY && result == 0);
  CHECK(spool_alloc(SIZE_MAX) == NULL && errno == ENOMEM);
  void *freed = spool_alloc(16), *bad_blocks[] = {secret + 4, &result, freed};
  errno = 0;
  spool_free(freed);
  CHECK(errno == 0);
  for (int i = 0; i < 3; i++, errno = 0) {
    spool_free(bad_blocks[i]);
    CHECK(errno == EINVAL);
  }
  CHECK(holds_pattern(A, secret, 64));
  CHECK(shred_exit() == 0);

  CHECK(shred_call(A, try_to_leave, &result) == 0 && result == -EBUSY);
  CHECK(shred_exit() == -EPERM);
}

static volatile uint32_t *secure_local;
static bool frame_has_token;
static sigjmp_buf after_trap;

__attribute__((noinline)) static void use_token(void *token) {
  // Deep enough that the frames of a later search do not overwrite it.
  volatile uint32_t copy[64];

  copy[0] = *(uint32_t *)token;
  __asm__ volatile("str %1, %0" : "=m"(secure_local) : "r"(copy));
  SPREAD(token);
}

static void trap_with_token(void *token) {
  SPREAD(token);
  __builtin_trap();
}

static void on_trap(int number, siginfo_t *info, void *context) {
  frame_has_token = contains_token(context, sizeof(ucontext_t));
  siglongjmp(after_trap, 1);
}

// Traps with the token in registers, and says whether the signal's frame has it.
static bool trap_shows(uint32_t *token, bool in_shred) {
  sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  if (!sigsetjmp(after_trap, true)) {
    if (in_shred) shred_call(A, trap_with_token, token);
    if (!in_shred) trap_with_token(token);
    CHECK(false);
  }
  return frame_has_token;
}

// Calls shred_call(A, use_token, token), and stores the registers as it left them.
__attribute__((naked, target("arm"))) static void call_and_dump(void *token, void *fn, void *dump) {
  __asm__(
      ".fpu neon\n"
      "push {r4, lr}; mov r4, r2; mov r2, r0; mov r0, #1; bl shred_call\n"
      "stmia r4!, {r0-r3, r12}; vstmia r4!, {d0-d15}; vstmia r4!, {d16-d31}\n"
      "pop {r4, pc}");
}

__attribute__((noinline)) static bool dead_stack_has_token(void) {
  return contains_token((char *)__builtin_frame_address(0) - 2 * PAGE, 2 * PAGE);
}

__attribute__((noinline)) static void clear_dead_stack(void) {
  char below[3 * PAGE];

  explicit_bzero(below, sizeof below);
}

CASE(22, "shred_call leaves no secret in registers, the ordinary stack or a signal frame") {
  static uint32_t registers[5 + 64], public_token = TOKEN;
  uint32_t *token = make_token();

  // The twins show that each search can find what it looks for.
  use_token(&public_token);
  CHECK(dead_stack_has_token());
  CHECK(trap_shows(&public_token, false));
  clear_dead_stack();

  call_and_dump(token, use_token, registers);
  CHECK(registers[0] == 0 && !contains_token(registers, sizeof registers));
  CHECK(!dead_stack_has_token());
  CHECK(read_denied(secure_local));
  CHECK(!trap_shows(token, true));
  CHECK(read_denied(token));
}

static char *volatile deepest;

static void descend(void *levels) {
  volatile char frame[512];

  frame[0] = 1;
  __asm__ volatile("str %1, %0" : "=m"(deepest) : "r"(frame));
  if (levels) descend((char *)levels - 1);
  frame[1] = frame[0];
}

static void call_descend(void *levels) { CHECK(shred_call(A, descend, levels) == 0); }

__attribute__((noinline)) static void descend_in_strides(void *unused) {
  volatile char frame[60 << 10];

  __asm__ volatile("str %1, %0" : "=m"(deepest) : "r"(frame) : "memory");
  frame[0] = 1;
  if (!unused) descend_in_strides(unused);
  frame[1] = 1;
}

static void execute_stack(void *unused) {
  volatile uint32_t bx_lr = 0xe12fff1e;

  __asm__ volatile("str %1, %0" : "=m"(deepest) : "r"(&bx_lr) : "memory");
  ((void (*)(void))deepest)();
  bx_lr = 0;
}

static void call_in_shred(void *fn) { CHECK(shred_call(A, fn, NULL) == 0); }

CASE(23, "the secure stack overflows into a guard, and cannot be executed") {
  uint32_t *below = make_secret(A, PAGE);

  CHECK(fault_in(call_descend, (void *)400) == NULL);
  uint32_t *above = make_secret(A, PAGE);
  char *fault = fault_in(call_descend, (void *)1000);

  CHECK(fault < deepest && fault > deepest - PAGE);
  CHECK((char *)below < fault && fault < (char *)above);
  fault = fault_in(call_in_shred, descend_in_strides);
  CHECK(fault == deepest && (char *)below + PAGE <= fault);
  fault = fault_in(call_in_shred, execute_stack);
  CHECK(fault == deepest);
  CHECK(secret_intact(A, below, PAGE) && secret_intact(A, above, PAGE));
  CHECK(fault_in(call_descend, (void *)400) == NULL);
}
