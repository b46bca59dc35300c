// SPDX-License-Identifier: MIT
// Threads take random steps, drawn from the run's seed. The oracle is one rule: an access succeeds
// if and only if the thread is in a shred of that pool, and then it finds what was last written.
#include <signal.h>
#include <stdlib.h>

#include "check.h"

#define THREADS 6
#define STEPS 400
#define MAX_POOLS 20
#define BLOCKS 8
#define OUTSIDE -1

struct block {
  uint32_t *words;  // NULL if the slot is free
  size_t count;
  int pool;
  uint32_t value;  // of its first and last word
};

struct walker {
  unsigned random;
  int pool;
  struct block blocks[BLOCKS];
  volatile int signals_handled;
};

static int pools, walkers;
// One block in each pool that every thread knows and none changes.
static struct block shared[MAX_POOLS];
static pthread_t threads[THREADS];
static pthread_barrier_t all_there;
static __thread struct walker self;

static unsigned below(unsigned bound) { return rand_r(&self.random) % bound; }

// Half of the time one that the thread may use, if it is in a shred.
static struct block *any_block(void) {
  struct block *own = &self.blocks[below(BLOCKS)];

  if (own->words && below(2)) return own;
  return &shared[self.pool != OUTSIDE && below(2) ? self.pool : (int)below(pools)];
}

static void fill(struct block *block) {
  block->words[0] = block->words[block->count - 1] = block->value = 1 + below(1 << 30);
}

static bool holds_value(const struct block *block) {
  return block->words[0] == block->value && block->words[block->count - 1] == block->value;
}

static void allocate(struct block *block) {
  static const size_t counts[] = {4, 300, PAGE, MIB / 2};

  *block = (struct block){.count = counts[below(4)], .pool = self.pool};
  block->words = spool_alloc(4 * block->count);
  CHECK(self.pool == OUTSIDE ? !block->words && errno == EPERM : holds_value(block));
  if (block->words) fill(block);
}

// Returns whether the oracle allows it. A denial ends the shred.
static bool expect(const struct block *block, bool denied) {
  sigset_t none;

  CHECK(denied == (block->pool != self.pool));
  if (!denied) return true;
  self.pool = OUTSIDE;
  // The jump out of the handler restored a mask that had the deferred signals in it.
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  return false;
}

static void step_enter(void) {
  int pool = below(pools);

  CHECK(shred_enter(pool) == (self.pool == OUTSIDE ? 0 : -EBUSY));
  if (self.pool == OUTSIDE) self.pool = pool;
}

static void step_exit(void) {
  CHECK(shred_exit() == (self.pool == OUTSIDE ? -EPERM : 0));
  self.pool = OUTSIDE;
}

static void check_value(void *block) { CHECK(holds_value(block)); }

static void step_call(void) {
  struct block *block = any_block();

  CHECK(shred_call(block->pool, check_value, block) == (self.pool == OUTSIDE ? 0 : -EBUSY));
}

static void step_allocate_or_free(void) {
  struct block *block = &self.blocks[below(BLOCKS)];

  if (!block->words) return allocate(block);
  errno = 0;
  spool_free(block->words);
  CHECK(errno == (self.pool == OUTSIDE ? EPERM : self.pool == block->pool ? 0 : EINVAL));
  if (self.pool == block->pool) block->words = NULL;
}

static void step_read(void) {
  struct block *block = any_block();

  if (expect(block, read_denied(&block->words[below(2) * (block->count - 1)]))) check_value(block);
}

static void step_write(void) {
  struct block *block = &self.blocks[below(BLOCKS)];

  if (block->words && expect(block, write_denied(block->words))) fill(block);
}

static void step_system_call(void) {
  struct block *block = any_block();

  CHECK(kernel_read_denied(block->words) == (block->pool != self.pool));
}

static void step_migrate(void) { move_to(below(16)); }
static void step_sleep(void) { usleep(below(200)); }

static void on_signal(int number) {
  CHECK(kernel_read_denied(shared[self.pool == OUTSIDE ? 0 : self.pool].words));
  if (number == SIGUSR1) self.signals_handled++;
}

static void step_signal_self(void) {
  int before = self.signals_handled;

  raise(SIGUSR1);
  CHECK(self.signals_handled == before + (self.pool == OUTSIDE));
}

static void step_signal_other(void) { pthread_kill(threads[below(walkers)], SIGUSR2); }

static void read_in_child(void) { CHECK(read_denied(any_block()->words)); }

static void step_fork(void) {
  if (self.pool == OUTSIDE) CHECK(status_of(read_in_child) == 0);
  if (self.pool != OUTSIDE) CHECK(fork() == -1 && errno == EPERM);
}

static const struct {
  void (*take)(void);
  unsigned percent;
} steps[] = {
    {step_enter, 24},      {step_exit, 6},    {step_call, 5},  {step_allocate_or_free, 14},
    {step_read, 16},       {step_write, 6},   {step_sleep, 3}, {step_system_call, 10},
    {step_signal_self, 3}, {step_migrate, 8}, {step_fork, 1},  {step_signal_other, 4},
};

static void start_walker(unsigned index) {
  self = (struct walker){.random = strtoul(getenv("PINFOLD_SEED"), NULL, 10) * 64 + index,
                         .pool = OUTSIDE};
}

static void *walk(void *index) {
  start_walker((intptr_t)index);
  pthread_barrier_wait(&all_there);
  for (int i = 0; i < STEPS; i++) {
    int row = 0;
    for (unsigned draw = below(100); draw >= steps[row].percent;) draw -= steps[row++].percent;
    steps[row].take();
  }
  step_exit();
  pthread_barrier_wait(&all_there);
  return NULL;
}

CASE(104, random_mix,
     "a random mix of entries, allocation, migration, signals and forks obeys the oracle") {
  pools = policy_is("static") ? domain_count() : MAX_POOLS;
  // The rule does not hold for a pool that another thread has opened to all.
  walkers = opens_to_all() ? 1 : THREADS;
  start_walker(THREADS);
  for (self.pool = 0; self.pool < pools; self.pool++) {
    CHECK(shred_enter(self.pool) == 0);
    allocate(&shared[self.pool]);
    CHECK(shred_exit() == 0);
  }

  signal(SIGUSR1, on_signal);
  signal(SIGUSR2, on_signal);
  pthread_barrier_init(&all_there, NULL, walkers + 1);
  for (int i = 0; i < walkers; i++) threads[i] = start_thread(walk, i);
  for (int meeting = 0; meeting < 2; meeting++) pthread_barrier_wait(&all_there);
}
