// SPDX-License-Identifier: MIT
// Pools that share cores and domains.
#include <semaphore.h>
#include <stdlib.h>

#include "check.h"

#define INCREMENTS 2000

static atomic_int *total;
static int *own_counts;
static atomic_int arrived;

static void *count(void *argument) {
  int self = (intptr_t)argument;

  move_to(self);
  // Once, both are certain to be inside at the same time.
  CHECK(shred_enter(1) == 0);
  CHECK(!read_denied(total));
  arrived++;
  spin_until(&arrived, 2);
  CHECK(shred_exit() == 0);

  for (int i = 0; i < INCREMENTS; i++) {
    CHECK(shred_enter(1) == 0);
    ++*total;
    ++own_counts[self];
    CHECK(shred_exit() == 0);
  }
  return NULL;
}

CASE(6, shared_pool, "two threads share a pool on two cores") {
  CHECK(shred_enter(1) == 0);
  total = spool_alloc(sizeof *total);
  own_counts = spool_alloc(2 * sizeof *own_counts);
  CHECK(shred_exit() == 0);

  pthread_t threads[] = {start_thread(count, 0), start_thread(count, 1)};
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);

  CHECK(shred_enter(1) == 0);
  CHECK(*total == 2 * INCREMENTS && own_counts[0] == INCREMENTS && own_counts[1] == INCREMENTS);
  CHECK(shred_exit() == 0);
  CHECK(read_denied(total));
}

#define POOLS 64
#define THREADS 16

static uint32_t *secrets[POOLS];
static int pools;

static void *wander(void *argument) {
  unsigned seed = (intptr_t)argument + 1;

  for (int round = 0; round < 24; round++) {
    int own = rand_r(&seed) % pools, other = (own + 1 + rand_r(&seed) % (pools - 1)) % pools;

    CHECK(shred_enter(own) == 0);
    CHECK(holds_pattern(own, secrets[own], 64));
    move_to(rand_r(&seed));
    CHECK(holds_pattern(own, secrets[own], 64));
    CHECK(opens_to_all() ? shred_exit() == 0 : read_denied(secrets[other]));
  }
  return NULL;
}

CASE(7, many_pools, "64 pools under forced migration: no cross-read and no hang") {
  pthread_t threads[THREADS];

  need_pools(2);
  pools = policy_is("static") ? domain_count() : POOLS;
  for (int i = 0; i < pools; i++) secrets[i] = make_secret(i, 64);
  for (int i = 0; i < THREADS; i++) threads[i] = start_thread(wander, i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < pools; i++) CHECK(secret_intact(i, secrets[i], 64));
}

static sem_t asleep, recycled;

static void *sleep_in_shred(void *victim) {
  CHECK(shred_enter(0) == 0);
  CHECK(holds_pattern(0, secrets[0], 64));
  sem_post(&asleep);
  sem_wait(&recycled);
  // Either may come first: a domain must not simply be reopened, before or after the fault.
  if ((intptr_t)victim % 2) CHECK(holds_pattern(0, secrets[0], 64));
  CHECK(read_denied(secrets[(intptr_t)victim]));
  CHECK(secret_intact(0, secrets[0], 64));
  return NULL;
}

CASE(8, sleeping_shred, "a shred sleeps while its domain is recycled") {
  expect_failure(mechanism_is("pkeys") && !opens_to_all() && domain_count() == 1,
                 "a shred keeps its key while it sleeps");
  int others = domain_count() + 1;

  need_pools(1 + others);
  move_to(0);
  sem_init(&asleep, 0, 0);
  sem_init(&recycled, 0, 0);
  for (int i = 0; i <= others; i++) secrets[i] = make_secret(i, 64);

  // Whichever pool the policy gives the sleeper's domain to, one round tries it.
  for (int victim = 1; victim <= others; victim++) {
    pthread_t sleeper = start_thread(sleep_in_shred, victim);
    sem_wait(&asleep);
    usleep(100);
    for (int i = 1; i <= others; i++) CHECK(secret_intact(i, secrets[i], 64));
    sem_post(&recycled);
    pthread_join(sleeper, NULL);
  }
}

CASE(9, static_limit, "one pool too many is ENOSPC under the static policy, and only there") {
  int domains = domain_count();

  for (int i = 0; i < domains; i++) secrets[i] = make_secret(i, 64);
  CHECK(shred_enter(domains) == (policy_is("static") ? -ENOSPC : 0));
  CHECK(shred_exit() == (policy_is("static") ? -EPERM : 0));
  for (int i = 0; i < domains; i++) CHECK(secret_intact(i, secrets[i], 64));
}

static void *spin_in_shred(void *argument) {
  int self = (intptr_t)argument;
  bool last = self == pools - 1;

  move_to(self);
  if (last) spin_until(&arrived, self);
  CHECK(shred_enter(self) == 0);
  // The kernel makes this access, with faults disabled.
  if (last) CHECK(futex_wake_op(secrets[self]) == 0);
  CHECK(holds_pattern(self, secrets[self], 64));
  for (arrived++; arrived < pools;) CHECK(holds_pattern(self, secrets[self], 64));
  CHECK(shred_exit() == 0);
  return NULL;
}

CASE(101, progress, "shreds that spin for each other finish, though they outnumber the domains") {
  pthread_t threads[THREADS];

  pools = mechanism_is("mprotect") ? 2 : domain_count() + 1;
  if (pools > core_count()) skip("needs more cores than domains");
  need_pools(pools);
  if (mechanism_is("pkeys") && !opens_to_all()) {
    expect_failure(true, "a shred keeps its key until it ends");
    ualarm(20000, 0);
  }
  for (int i = 0; i < pools; i++) secrets[i] = make_secret(i, 64);
  for (int i = 0; i < pools; i++) threads[i] = start_thread(spin_in_shred, i);
  for (int i = 0; i < pools; i++) pthread_join(threads[i], NULL);
}
