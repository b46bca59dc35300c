// SPDX-License-Identifier: MIT
// A program's own protection keys, beside the ones that pools take.
#include <sys/mman.h>

#include "check.h"

enum { A = 1, KEYS = KEY_COUNT };

static int allocate_all(int rights) {
  int count = 0;

  while (pkey_alloc(0, rights) >= 0) count++;
  CHECK(errno == ENOSPC);
  return count;
}

static void free_from(int first) {
  for (int key = first; key < KEYS; key++) CHECK(pkey_free(key) == 0);
}

// A child has no pools, so it has their keys back. Pools need two: a lock and one domain.
static void run_out_of_keys(void) {
  CHECK(allocate_all(0) == KEYS - 2);
  CHECK(shred_enter(A) == -ENOSPC);
  free_from(KEYS - 1);
  CHECK(shred_enter(A) == -ENOSPC);
  CHECK(pkey_free(KEYS - 2) == 0);
  CHECK(secret_intact(A, make_secret(A, 64), 64) && domain_count() == 1);
}

static uint32_t *secret;
static atomic_int stage;

// Starts with every key open, and is still running when the pools take theirs.
static void *watch(void *unused) {
  move_to(1);
  for (stage = 1; stage < 2;) continue;
  CHECK(read_denied(secret));
  return unused;
}

static void check_own_key(int key, char *page) {
  for (int in_shred = 0; in_shred < 2; in_shred++) {
    for (int closed = 0; closed < 2; closed++) {
      set_key(key, closed);
      CHECK(shred_enter(A) == 0 && holds_pattern(A, secret, 64));
      usleep(100);
      CHECK(holds_pattern(A, secret, 64));
      if (!in_shred) CHECK(shred_exit() == 0);
      CHECK(kernel_read_denied(page) == closed && kernel_read_denied(secret) == !in_shred);
      if (in_shred) CHECK(shred_exit() == 0);
    }
  }
  CHECK(read_denied(page));
}

static void take_the_core(void) {}

CASE(26, own_keys, "a program's keys work beside pools, and no call opens a reserved one") {
  if (!HAS_KEYS) skip("this machine has no protection keys");
  if (mechanism_is("mprotect")) skip("pools have no keys");
  expect_failure(in_user_mode(), "the kernel does not reserve the pools' keys");
  char *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int own = pkey_alloc(0, 0);

  CHECK(own == 1 && pkey_mprotect(page, PAGE, PROT_READ, own) == 0);
  CHECK(allocate_all(0) == KEYS - 2);
  free_from(own + 1);
  move_to(0);
  pthread_t watcher = start_thread(watch, 0);
  spin_until(&stage, 1);
  secret = make_secret(A, 64);
  stage = 2;
  pthread_join(watcher, NULL);
  check_own_key(own, page);

  int reserved = domain_count() + 1;
  for (int key = KEYS - reserved; key < KEYS; key++) {
    CHECK(pkey_free(key) == -1 && errno == EINVAL);
    CHECK(pkey_mprotect(page, PAGE, PROT_READ, key) == -1 && errno == EINVAL);
  }
  CHECK(pkey_mprotect((void *)((uintptr_t)secret & -PAGE), PAGE, PROT_READ, own) == -1 &&
        errno == EPERM);
  CHECK(status_of(run_out_of_keys) == 0);
  CHECK(allocate_all(0) == KEYS - 2 - reserved && read_denied(secret));

  // The documented failure: the instruction is not privileged. A switch closes the keys again.
  if (has_further_address_spaces()) return;
  int tries = 0;
  for (open_all_keys(); read_denied(secret); open_all_keys()) CHECK(++tries < 3);
  CHECK(status_of(take_the_core) == 0);
  CHECK(read_denied(secret) && secret_intact(A, secret, 64));
}

CASE(152, own_rights, "entries and exits leave the rights to a program's own key as they are") {
  if (!HAS_KEYS) skip("this machine has no protection keys");
  char *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int own = pkey_alloc(0, 0);

  CHECK(own > 0 && pkey_mprotect(page, PAGE, PROT_READ, own) == 0);
  secret = make_secret(A, 64);
  check_own_key(own, page);
}

CASE(153, rights_write, "no instruction that user code can run opens a pool") {
  // Where a pool without a domain is not mapped at all, it has no key to open.
  const bool unmaps = in_user_mode() || has_further_address_spaces();
  const bool has_key = !unmaps || !(policy_is("eager") || policy_is("released"));

  if (unmaps && policy_is("user")) skip("it depends on the policy");
  expect_failure(HAS_KEYS && !mechanism_is("mprotect") && has_key,
                 "user code can write the rights register");
  secret = make_secret(A, 64);
  // A context switch may close the keys again.
  for (int tries = 0; tries < 3; tries++) {
    open_all_keys();
    CHECK(read_denied(secret));
  }
  CHECK(secret_intact(A, secret, 64));
}
