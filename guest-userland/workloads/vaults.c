// SPDX-License-Identifier: MIT
// Signs messages with many keys, each of which is kept apart from the rest. The region is "calls".
//
// One thread makes the calls, each for a key that is drawn at random. With views and processes, a
// key has a thread or a process of its own, which is woken for each call. Every kind of isolation
// has the same machine code for the MAC, and each key has a page of its own.
#include <salus.h>
#include <semaphore.h>
#include <signal.h>
#include <smv_lib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "inside/keeper.h"
#include "mac.h"
#include "workload.h"

#define MAX_POOLS 256
#define MAX_MESSAGE 4096
#define PAGE_BYTES 4096

enum { NONE, SHREDS, VIEWS, COMPARTMENTS, PROCESSES };

static const char *const isolations[] = {"none",         "shreds",    "views",
                                         "compartments", "processes", NULL};
static long isolation = SHREDS, pools = 4, size = 256, calls = 2000;

static const struct option_row options[] = {
    {"isolation", &isolation, .help = "what keeps the keys apart", .names = isolations},
    {"pools", &pools, 1, MAX_POOLS, "keys"},
    {"size", &size, 1, MAX_MESSAGE, "bytes in a message"},
    {"calls", &calls, 1, 1 << 30, "messages to sign"},
    {0},
};

SALUS_IMAGE(keeper, "inside/keeper.c");

// Every process shares this.
static struct {
  uint8_t message[MAX_MESSAGE];
  uint64_t tag;
  sem_t answered, asked[MAX_POOLS];
} *mail;

static struct mac_key *keys[MAX_POOLS];
static struct salus_layout compartments[MAX_POOLS];

static void make_key(int pool, void *memory) {
  REQUIRE(keys[pool] = memory);
  mac_make_key(keys[pool], pool);
}

static void *answer_calls(void *argument) {
  const int pool = (intptr_t)argument;

  if (isolation == PROCESSES) make_key(pool, aligned_alloc(PAGE_BYTES, PAGE_BYTES));
  for (;;) {
    REQUIRE(sem_wait(&mail->asked[pool]) == 0);
    mail->tag = mac(keys[pool], mail->message, size);
    REQUIRE(sem_post(&mail->answered) == 0);
  }
  return NULL;
}

static void place_in_view(int pool) {
  const int domain = memdom_create(), view = smv_create();
  pthread_t thread;

  REQUIRE(domain >= 0 && view >= 0);
  make_key(pool, memdom_alloc(domain, sizeof **keys));
  REQUIRE(smv_join_domain(domain, view) == 0);
  REQUIRE(memdom_priv_grant(domain, view, MEMDOM_READ) == MEMDOM_READ);
  REQUIRE(memdom_priv_revoke(domain, 0, memdom_priv_get(domain, 0)) == 0);
  REQUIRE(smvthread_create(view, &thread, answer_calls, (void *)(intptr_t)pool) > 0);
}

static void place_in_compartment(int pool) {
  union {
    struct mac_key key;
    struct salus_note note;
  } handed = {.note = {{0}}};

  mac_make_key(&handed.key, pool);
  REQUIRE(salus_load(&keeper, &compartments[pool]) > 0);
  REQUIRE(salus_call(&compartments[pool], KEEPER_SET_KEY, &keys[pool], &handed.note) == 0);
  explicit_bzero(&handed, sizeof handed);
}

static void place_in_process(int pool) {
  const pid_t parent = getpid(), child = fork();

  REQUIRE(child >= 0);
  if (child) return;
  REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent);
  answer_calls((void *)(intptr_t)pool);
}

static void place_key(int pool) {
  switch (isolation) {
    case NONE: make_key(pool, aligned_alloc(PAGE_BYTES, PAGE_BYTES)); break;
    case SHREDS:
      enter_pool(pool);
      make_key(pool, pool_alloc(sizeof **keys));
      exit_pool();
      break;
    case VIEWS: place_in_view(pool); break;
    case COMPARTMENTS: place_in_compartment(pool); break;
    case PROCESSES: place_in_process(pool); break;
  }
}

static uint64_t sign(int pool) {
  struct keeper_job job = {mail->message, size};

  switch (isolation) {
    case NONE: return mac(keys[pool], mail->message, size);
    case SHREDS:
      enter_pool(pool);
      job.tag = mac(keys[pool], mail->message, size);
      exit_pool();
      return job.tag;
    case COMPARTMENTS:
      REQUIRE(salus_call(&compartments[pool], KEEPER_SIGN, &job, NULL) == 0);
      return job.tag;
    default:
      REQUIRE(sem_post(&mail->asked[pool]) == 0 && sem_wait(&mail->answered) == 0);
      return mail->tag;
  }
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  uint32_t random = random_stream(MAX_POOLS);
  uint64_t checksum = 0;

  mail = mmap(NULL, sizeof *mail, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mail != MAP_FAILED && sem_init(&mail->answered, isolation == PROCESSES, 0) == 0);
  for (long i = 0; i < size; i++) mail->message[i] = random_next(&random);
  if (isolation == VIEWS) REQUIRE(smv_main_init(1) == 0);
  for (int pool = 0; pool < pools; pool++) {
    REQUIRE(sem_init(&mail->asked[pool], isolation == PROCESSES, 0) == 0);
    place_key(pool);
    // Twice, so that the region pays for no first fault.
    REQUIRE(sign(pool) == sign(pool));
  }

  pinfold_region_begin("calls");
  for (long call = 0; call < calls; call++) {
    checksum = checksum * 31 + sign(random_below(&random, pools));
  }
  pinfold_region_end("calls");
  printf("checksum %016llx\n", (unsigned long long)checksum);
  return 0;
}
