// SPDX-License-Identifier: MIT
// A web server that keeps a signing key from its other workers. The region is "requests".
//
// As in Figure 3 of the SMV paper, plain workers share one port, and the signer has another. The
// load comes from a process of its own, which is forked before anything is isolated.
//
// Every kind of isolation has the same machine code for the MAC, and its workers have the same
// stacks and heaps: those of the views' library, which isolates nothing unless views are chosen.
#include <errno.h>
#include <inttypes.h>
#include <pinfold/baseline.h>
#include <salus.h>
#include <signal.h>
#include <smv_lib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http.h"
#include "inside/keeper.h"
#include "mac.h"
#include "serve.h"
#include "workload.h"

#define MAX_WORKERS 128
#define SIGNER 0
#define KEY_POOL 0

enum { NONE, SHREDS, VIEWS, COMPARTMENTS, PROCESSES };
enum { PAGE_STREAM, KEY_STREAM };

static const char *const isolations[] = {"none",         "shreds",    "views",
                                         "compartments", "processes", NULL};
static long isolation = NONE, workers, size = 32 << 10, requests = 500, signed_share = 10;
static long clients = 4;

static const struct option_row options[] = {
    {"isolation", &isolation, .help = "what protects the key", .names = isolations},
    {"workers", &workers, 0, MAX_WORKERS, "workers beside the signer, or 0 for two on each core"},
    {"size", &size, 1, 16 << 20, "bytes in a page"},
    {"requests", &requests, 1, 1 << 30, "requests in all"},
    {"signed", &signed_share, 0, 100, "percentage of them that ask for the page and its MAC"},
    {"clients", &clients, 1, 64, "requests under way at a time"},
    {0},
};

SALUS_IMAGE(keeper, "inside/keeper.c");

static struct listener plain_port, signing_port;
static uint8_t *page;
// Every worker knows where the key is.
static struct mac_key *key;
static int signer_view;
static struct salus_layout key_compartment;
// Each worker writes a byte to this pipe when it has started.
static int ready[2];
static pthread_t threads[1 + MAX_WORKERS];

static void load_key(void *memory) {
  REQUIRE(key = memory);
  mac_make_key(key, KEY_STREAM);
}

static void load_key_in_pool(void *unused) { load_key(pool_alloc(sizeof *key)); }

static void load_key_in_domain(void) {
  int domain = memdom_create();

  REQUIRE(domain >= 0);
  load_key(memdom_alloc(domain, sizeof *key));
  REQUIRE(smv_join_domain(domain, signer_view) == 0);
  REQUIRE(memdom_priv_grant(domain, signer_view, MEMDOM_READ) == MEMDOM_READ);
  REQUIRE(memdom_priv_revoke(domain, 0, memdom_priv_get(domain, 0)) == 0);
}

static void load_key_in_compartment(void) {
  union {
    struct mac_key key;
    struct salus_note note;
  } handed = {.note = {{0}}};

  mac_make_key(&handed.key, KEY_STREAM);
  REQUIRE(salus_load(&keeper, &key_compartment) > 0);
  REQUIRE(salus_call(&key_compartment, KEEPER_SET_KEY, &key, &handed.note) == 0);
  explicit_bzero(&handed, sizeof handed);
}

static void place_key(void) {
  // Before isolation is turned off, which would apply to compartments too.
  if (isolation == COMPARTMENTS) load_key_in_compartment();
  if (isolation != VIEWS) REQUIRE(pinfold_turn_isolation_off() == 0);
  REQUIRE(smv_main_init(1) == 0 && (signer_view = smv_create()) >= 0);

  switch (isolation) {
    case NONE:
    case VIEWS: load_key_in_domain(); break;
    case SHREDS: REQUIRE(shred_call(KEY_POOL, load_key_in_pool, NULL) == 0); break;
    // The signer fills in its own copy.
    case PROCESSES: REQUIRE(key = calloc(1, sizeof *key)); break;
  }
}

static void sign_page(void *tag) { *(uint64_t *)tag = mac(key, page, size); }

static void answer_signed(int connection, const char *path) {
  uint64_t tag;

  if (strcmp(path, "/signed")) {
    serve_not_found(connection);
    return;
  }
  if (isolation == SHREDS) {
    REQUIRE(shred_call(KEY_POOL, sign_page, &tag) == 0);
  } else if (isolation == COMPARTMENTS) {
    struct keeper_job job = {page, size};

    REQUIRE(salus_call(&key_compartment, KEEPER_SIGN, &job, NULL) == 0);
    tag = job.tag;
  } else {
    sign_page(&tag);
  }
  serve_send(connection, page, size, &tag, sizeof tag);
}

static void answer_plain(int connection, const char *path) {
  if (!strcmp(path, "/page")) {
    serve_send(connection, page, size, NULL, 0);
  } else if (!strcmp(path, "/overread")) {
    // Stands for a bug like Heartbleed, which sends memory that is not the worker's.
    serve_send(connection, NULL, 0, NULL, 0);
    REQUIRE(write(connection, key, sizeof *key) == sizeof *key || errno == EFAULT);
  } else {
    serve_not_found(connection);
  }
}

static void *run_worker(void *argument) {
  bool signs = (intptr_t)argument == SIGNER;

  if (signs && isolation == PROCESSES) load_key(key);
  REQUIRE(write(ready[1], "", 1) == 1);
  serve(signs ? signing_port : plain_port, signs ? answer_signed : answer_plain);
  return NULL;
}

// The child does not outlive a server that fails.
static pid_t start_process(void *(*run)(void *), void *argument) {
  pid_t parent = getpid(), child = fork();

  REQUIRE(child >= 0);
  if (child) return child;
  REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent);
  run(argument);
  exit(0);
}

static pid_t await_process(void) {
  int status;
  pid_t child = wait(&status);

  REQUIRE(child > 0 && status == 0);
  return child;
}

static void start_worker(intptr_t worker) {
  if (isolation == PROCESSES) {
    start_process(run_worker, (void *)worker);
  } else {
    int view = worker == SIGNER ? signer_view : NEW_SMV;

    REQUIRE(smvthread_create(view, &threads[worker], run_worker, (void *)worker) > 0);
  }
}

static void await_worker(int worker) {
  if (isolation == PROCESSES) {
    await_process();
  } else {
    REQUIRE(pthread_join(threads[worker], NULL) == 0);
  }
}

static void report_leak(const struct mac_key *secret) {
  struct mac_key sent;
  bool leaked = http_get(plain_port.port, "/overread", &sent, sizeof sent) == sizeof sent &&
                !memcmp(&sent, secret, sizeof sent);

  puts(leaked ? "the key leaked" : "the key did not leak");
  // Shreds protect nothing under the policy "none".
  if (isolation != SHREDS)
    REQUIRE(leaked ==
            (isolation == NONE || (isolation != PROCESSES && pinfold_isolation_is_off())));
}

static void *run_client(void *unused) {
  uint8_t *expected = malloc(size + sizeof(uint64_t));
  struct http_page mix[100];
  struct mac_key secret;

  REQUIRE(expected);
  reserve_descriptors();
  mac_make_key(&secret, KEY_STREAM);
  uint64_t tag = mac(&secret, page, size);
  memcpy(mempcpy(expected, page, size), &tag, sizeof tag);
  // The signed requests are spread evenly among the others.
  for (int i = 0; i < 100; i++) {
    mix[i] = i * signed_share % 100 < signed_share
                 ? (struct http_page){signing_port.port, "/signed", expected, size + sizeof tag}
                 : (struct http_page){plain_port.port, "/page", expected, size};
  }
  for (int i = 0; i <= workers; i++) REQUIRE(read(ready[0], &(char){0}, 1) == 1);

  pinfold_region_begin("requests");
  http_load_mix(mix, 100, clients, requests);
  pinfold_region_end("requests");

  printf("checksum %016" PRIx64 "\n", tag);
  report_leak(&secret);
  return NULL;
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  if (!workers) workers = 2 * core_count();
  uint32_t random = random_stream(PAGE_STREAM);

  mac_self_test();
  REQUIRE(workers <= MAX_WORKERS);
  REQUIRE(page = malloc(size));
  for (long i = 0; i < size; i++) page[i] = random_next(&random);
  plain_port = serve_listen();
  signing_port = serve_listen();
  REQUIRE(pipe(ready) == 0);
  pid_t client = start_process(run_client, NULL);

  reserve_descriptors();
  place_key();
  for (int i = 0; i <= workers; i++) start_worker(i);
  REQUIRE(await_process() == client);
  serve_stop(plain_port);
  serve_stop(signing_port);
  for (int i = 0; i <= workers; i++) await_worker(i);
  return 0;
}
