// SPDX-License-Identifier: MIT
// Who can reach a pool.
#include <fcntl.h>

#include "check.h"

enum { A = 1, B = 2 };

static const uint32_t return_42[] = RETURN_42;

static void check_closed(uint32_t *secret, void *code) {
  CHECK(read_denied(secret));
  CHECK(write_denied(secret + 1));
  CHECK(call_denied(code));
}

CASE(1, closed_pool, "a pool is closed before entry and after exit") {
  uint32_t *secret = make_secret(A, PAGE);

  CHECK(shred_enter(A) == 0);
  char *code = spool_alloc(sizeof return_42);
  memcpy(code, return_42, sizeof return_42);
  __builtin___clear_cache(code, code + sizeof return_42);
  CHECK(shred_exit() == 0);
  check_closed(secret, code);

  // Where tags do not govern execution, no code may run from a pool. Nor may it in user mode.
  const bool has_private_code = HAS_PRIVATE_CODE && !in_user_mode();
  CHECK(shred_enter(A) == 0);
  if (!has_private_code) CHECK(call_denied(code) && shred_enter(A) == 0);
  // The fetch comes first, so that it is what opens the pool where opening is lazy.
  if (has_private_code) CHECK(((int (*)(void))code)() == 42);
  CHECK(!read_denied(secret));
  CHECK(!write_denied(code + sizeof return_42));
  CHECK(shred_exit() == 0);
  check_closed(secret, code);
  CHECK(secret_intact(A, secret, PAGE));
}

static uint32_t *polled;
static atomic_int inside, polls;

static void *poll_pool(void *core) {
  move_to((intptr_t)core);
  spin_until(&inside, 1);
  while (polls < 100) {
    CHECK(read_denied(polled));
    CHECK(write_denied(polled));
    polls++;
  }
  return NULL;
}

CASE(2, sibling_thread, "a sibling thread never reaches a pool whose shred is running") {
  expect_failure(mechanism_is("mprotect"), "an open pool is open to all threads");
  polled = make_secret(A, 64);

  // On another core, and then on the shred's own.
  for (int core = 1; core >= 0; core--) {
    inside = polls = 0;
    pthread_t sibling = start_thread(poll_pool, core);
    move_to(0);
    CHECK(shred_enter(A) == 0);
    while (polls < 100) {
      CHECK(holds_pattern(A, polled, 64));
      inside = 1;
      if (core == 0) sched_yield();
    }
    CHECK(shred_exit() == 0);
    pthread_join(sibling, NULL);
  }
}

// Runs B after A on one core, with `between` in between, and has B's shred try to read A.
static void check_handover(void (*between)(void)) {
  need_pools(2);
  move_to(0);
  uint32_t *a = make_secret(A, 3 * PAGE), *b = make_secret(B, PAGE);

  for (int allocate_first = 0; allocate_first < 2; allocate_first++) {
    for (int page = 0; page < 3; page++) {
      CHECK(secret_intact(A, a, 3 * PAGE));
      if (between) CHECK(status_of(between) == 0);
      CHECK(shred_enter(B) == 0);
      if (allocate_first) CHECK(!write_denied(spool_alloc(16)));
      CHECK(holds_pattern(B, b, PAGE));
      CHECK(read_denied((char *)a + page * PAGE));
    }
  }
  CHECK(secret_intact(A, a, 3 * PAGE));
}

CASE(3, next_shred, "the next shred on a core cannot read the last one's pool") {
  check_handover(NULL);
}

static void run_own_shred(void) { CHECK(secret_intact(A, make_secret(A, PAGE), PAGE)); }

CASE(4, other_process, "nor can it after another process's shred") {
  check_handover(run_own_shred);
}

static int pipe_ends[2];

static void *write_late(void *unused) {
  usleep(2000);
  CHECK(write(pipe_ends[1], "blocking", 8) == 8);
  return unused;
}

CASE(10, system_calls, "system calls use pool memory inside its shred, and get EFAULT outside") {
  uint32_t *secret = make_secret(A, PAGE);
  int file = open("/tmp/case-10", O_RDWR | O_CREAT | O_TRUNC, 0600);
  CHECK(pipe(pipe_ends) == 0);

  // Each call is its shred's first access, and the pages that are read into are new.
  CHECK(shred_enter(A) == 0);
  char *copy = spool_alloc(2 * PAGE);
  CHECK(write(file, secret, PAGE) == PAGE);
  CHECK(shred_exit() == 0 && shred_enter(A) == 0);
  CHECK(pread(file, copy, PAGE, 0) == PAGE);
  CHECK(holds_pattern(A, (uint32_t *)copy, PAGE));
  CHECK(shred_exit() == 0);

  pthread_t writer = start_thread(write_late, 0);
  CHECK(shred_enter(A) == 0);
  CHECK(read(pipe_ends[0], copy + PAGE, 8) == 8);
  CHECK(memcmp(copy + PAGE, "blocking", 8) == 0);
  CHECK(shred_exit() == 0);
  pthread_join(writer, NULL);

  CHECK(write(pipe_ends[1], secret, 4) == -1 && errno == EFAULT);
  CHECK(pwrite(file, secret, 4, 0) == -1 && errno == EFAULT);
  CHECK(pread(file, secret, 4, 8) == -1 && errno == EFAULT);
  CHECK(secret_intact(A, secret, PAGE));
}
