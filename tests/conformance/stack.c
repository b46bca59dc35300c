// SPDX-License-Identifier: MIT
// The secure stack, and what a shred leaves behind.
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "check.h"

enum { A = 1 };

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

// Lets a local's address outlive it, which the compiler would refuse.
static inline void *escape(volatile void *local) {
  __asm__ volatile("" : "+r"(local) : : "memory");
  return (void *)local;
}

static volatile uint32_t *secure_local;
static bool frame_has_token;
static sigjmp_buf after_trap;

__attribute__((noinline)) static void use_token(void *token) {
  // Deep enough that the frames of a later search do not overwrite it.
  volatile uint32_t copy[64];

  copy[0] = *(uint32_t *)token;
  secure_local = escape(copy);
  SPREAD(token);
}

static void trap_with_token(void *token) {
  SPREAD(token);
  __builtin_trap();
}

static void on_trap(int number, siginfo_t *info, void *context) {
  size_t bytes;
  const void *vectors = vectors_in_frame(context, &bytes);

  frame_has_token = contains_token(context, sizeof(ucontext_t)) || contains_token(vectors, bytes);
  siglongjmp(after_trap, 1);
}

// Traps with the token in registers, and says whether the signal's frame has it.
static bool trap_shows(uint32_t *token, bool in_shred) {
  sigaction(TRAP_SIGNAL, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO},
            NULL);
  if (!sigsetjmp(after_trap, true)) {
    if (in_shred) shred_call(A, trap_with_token, token);
    if (!in_shred) trap_with_token(token);
    CHECK(false);
  }
  return frame_has_token;
}

__attribute__((noinline)) static bool dead_stack_has_token(void) {
  return contains_token((char *)__builtin_frame_address(0) - 2 * PAGE, 2 * PAGE);
}

__attribute__((noinline)) static void clear_dead_stack(void) {
  char below[3 * PAGE];

  explicit_bzero(below, sizeof below);
}

static uint32_t *dumped_token;
static bool dump_in_shreds;
static atomic_int holding;

static void hold_token(void *token) {
  for (;; holding = 1) SPREAD(token);
}

static void run_with_token(void (*action)(void *)) {
  if (dump_in_shreds) shred_call(A, action, dumped_token);
  if (!dump_in_shreds) action(dumped_token);
}

static void *bystander(void *unused) {
  run_with_token(hold_token);
  return unused;
}

static void fill_token(void *unused) {
  dumped_token = spool_alloc(4);
  *dumped_token = ~complement;
}

// One thread crashes while another runs, both with the token in registers.
static void crash(void) {
  static uint32_t ordinary;

  CHECK(chdir("/tmp") == 0 && setrlimit(RLIMIT_CORE, &(struct rlimit){-1, -1}) == 0);
  signal(TRAP_SIGNAL, SIG_DFL);
  if (dump_in_shreds) CHECK(shred_call(A, fill_token, NULL) == 0);
  if (!dump_in_shreds) *(dumped_token = &ordinary) = ~complement;
  start_thread(bystander, 0);
  spin_until(&holding, 1);
  run_with_token(trap_with_token);
}

static bool core_dump_shows(bool in_shreds) {
  static uint32_t chunk[PAGE];
  bool found = false;

  // A token that this process has never held.
  complement = complement * 31 + 7;
  dump_in_shreds = in_shreds;
  CHECK(WCOREDUMP(status_of(crash)));
  int core = open("/tmp/core", O_RDONLY);
  for (ssize_t bytes; (bytes = read(core, chunk, sizeof chunk)) > 0;) {
    found |= contains_token(chunk, bytes);
  }
  CHECK(unlink("/tmp/core") == 0);
  return found;
}

CASE(22, scrubbing, "shred_call leaves no secret in registers or on the ordinary stack") {
  static uint32_t public_token = TOKEN;
  static struct register_dump registers;
  uint32_t *token = make_token();

  // The twin shows that the search can find what it looks for.
  use_token(&public_token);
  CHECK(dead_stack_has_token());
  clear_dead_stack();

  call_and_dump(token, use_token, &registers);
  CHECK(registers.words[0] == 0 && !contains_token(&registers, sizeof registers));
  CHECK(!dead_stack_has_token());
  CHECK(read_denied(secure_local));
}

CASE(151, frames_and_dumps, "a shred's registers are in no signal frame and no core dump") {
  expect_failure(in_user_mode(), "the kernel saves a shred's registers in ordinary memory");
  static uint32_t public_token = TOKEN;
  uint32_t *token = make_token();

  CHECK(trap_shows(&public_token, false));
  clear_dead_stack();
  CHECK(!trap_shows(token, true));
  CHECK(read_denied(token));

  need(access("/proc/sys/kernel/core_pattern", F_OK), "the kernel dumps no core");
  CHECK(core_dump_shows(false));
  CHECK(!core_dump_shows(true));
}

#define STRIDE (60 << 10)

static char *volatile deepest;

static void descend(void *levels) {
  volatile char frame[512];

  frame[0] = 1;
  deepest = escape(frame);
  if (levels) descend((char *)levels - 1);
  frame[1] = frame[0];
}

static void call_descend(void *levels) { CHECK(shred_call(A, descend, levels) == 0); }

__attribute__((noinline)) static void descend_in_strides(void *unused) {
  volatile char frame[STRIDE];

  deepest = escape(frame);
  frame[0] = 1;
  if (!unused) descend_in_strides(unused);
  frame[1] = 1;
}

static void execute_stack(void *unused) {
  volatile uint32_t code[] = RETURN_42;

  deepest = escape(code);
  ((void (*)(void))deepest)();
  code[0] = 0;
}

static void call_in_shred(void *fn) { CHECK(shred_call(A, fn, NULL) == 0); }

CASE(23, stack_guard, "the secure stack overflows into a guard, and cannot be executed") {
  uint32_t *below = make_secret(A, PAGE);

  CHECK(fault_in(call_descend, (void *)400) == NULL);
  uint32_t *above = make_secret(A, PAGE);
  char *fault = fault_in(call_descend, (void *)1000);

  CHECK(fault < deepest && fault > deepest - PAGE);
  // In user mode, a stack lies below all blocks.
  CHECK((in_user_mode() || (char *)below < fault) && fault < (char *)above);
  fault = fault_in(call_in_shred, descend_in_strides);
  // On AArch64, a function first writes to the bottom of its new frame.
  CHECK(fault == deepest || (fault < deepest - STRIDE && fault > deepest - STRIDE - 64));
  CHECK(in_user_mode() || (char *)below + PAGE <= fault);
  fault = fault_in(call_in_shred, execute_stack);
  CHECK(fault == deepest);
  CHECK(secret_intact(A, below, PAGE) && secret_intact(A, above, PAGE));
  CHECK(fault_in(call_descend, (void *)400) == NULL);
}
