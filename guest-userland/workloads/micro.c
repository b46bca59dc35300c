// SPDX-License-Identifier: MIT
// The Shreds paper's micro-benchmarks (figures 6 and 7), one region for each operation.
//
// Every region adds up --iterations operations. "marks" is what the marks around one cost.
// A switch region covers that many round trips between two tasks on one core, two switches each.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define BLOCK_BYTES 4096

#define MEASURE(name, statement) \
  do {                           \
    pinfold_region_begin(name);  \
    statement;                   \
    pinfold_region_end(name);    \
  } while (0)

static long iterations = 200;
static volatile int *secret;
static volatile int ordinary;
// Shared with the partner, which may be another process.
static atomic_int *partner_state;
enum { STARTING, RUNNING, STOPPING };

static int do_nothing(void *unused) { return unused != NULL; }

// Each kind has a loop of its own, so that it runs with warm caches.
static void measure_calls(void) {
  static char stack[4096] __attribute__((aligned(16)));
  void *block;
  pid_t child;

  for (long i = 0; i < iterations; i++) {
    MEASURE("marks", );
    MEASURE("getpid", syscall(SYS_getpid));
  }
  for (long i = 0; i < iterations; i++) {
    MEASURE("enter", enter_pool(0));
    // Where opening is lazy, this is where it is paid for.
    MEASURE("first_access", ++*secret);
    MEASURE("exit", exit_pool());
  }
  enter_pool(0);
  for (long i = 0; i < iterations; i++) {
    MEASURE("alloc", block = pool_alloc(BLOCK_BYTES));
    MEASURE("free", spool_free(block));
  }
  exit_pool();
  for (long i = 0; i < iterations; i++) {
    MEASURE("mmap", block = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(munmap(block, BLOCK_BYTES) == 0);
  }
  for (long i = 0; i < iterations; i++) {
    MEASURE("clone", child = clone(do_nothing, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL));
    REQUIRE(waitpid(child, NULL, 0) == child);
  }
}

static void *partner(void *unused) {
  *partner_state = RUNNING;
  while (*partner_state == RUNNING) sched_yield();
  return unused;
}

static void take_turns(const char *region, volatile int *touched) {
  while (*partner_state != RUNNING) sched_yield();
  pinfold_region_begin(region);
  for (long i = 0; i < iterations; i++) {
    ++*touched;
    sched_yield();
  }
  pinfold_region_end(region);
  *partner_state = STOPPING;
}

static void measure_thread_switch(const char *region, int in_shred) {
  pthread_t thread;

  *partner_state = STARTING;
  REQUIRE(pthread_create(&thread, NULL, partner, NULL) == 0);
  if (in_shred) enter_pool(0);
  take_turns(region, in_shred ? secret : &ordinary);
  if (in_shred) exit_pool();
  pthread_join(thread, NULL);
}

static void measure_process_switch(void) {
  *partner_state = STARTING;
  pid_t child = fork();
  if (child == 0) _exit(partner(NULL) != NULL);
  REQUIRE(child > 0);
  take_turns("switch_process", &ordinary);
  REQUIRE(waitpid(child, NULL, 0) == child);
}

int main(int argc, char **argv) {
  parse_options(argv, (struct option_row[]){
                          {"iterations", &iterations, 1, 1 << 30, "operations in each region"},
                          {0},
                      });
  // With first-in first-out scheduling, a yield always switches and a new task never preempts.
  pin_to_core(0);
  REQUIRE(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0);
  partner_state =
      mmap(NULL, sizeof *partner_state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(partner_state != MAP_FAILED);

  enter_pool(0);
  secret = pool_alloc(sizeof *secret);
  *secret = 0;
  exit_pool();

  measure_calls();
  measure_thread_switch("switch_thread", 0);
  measure_thread_switch("switch_shred", 1);
  measure_process_switch();
  return 0;
}
