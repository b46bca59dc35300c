// SPDX-License-Identifier: MIT
// An HTTPS server with a compartment for each session (the Salus paper's Table 3).
//
// Workers move bytes between a socket and the session. The load comes from a process of its own,
// with a full handshake for each request. The region is "requests".
//
// The isolation "none" runs the same images for sessions and vaults, and isolates nothing. With
// "unsplit" there are no images: a worker has Mbed TLS on glibc, and parses the certificate once.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pinfold/baseline.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http.h"
#include "inside/engine.h"
#include "serve.h"
#include "workload.h"

#define MAX_WORKERS 128

enum { NONE, COMPARTMENTS, UNSPLIT };
enum { THREADS, PROCESSES };

SALUS_IMAGE(session_image, "inside/session.c");
SALUS_IMAGE(vault_image, "inside/vault.c");
EMBED_FILE(server_key);
EMBED_FILE(server_certificate);

static long isolation = COMPARTMENTS, model = THREADS, workers, clients = 4, requests = 32;
static const struct option_row options[] = {
    {"isolation", &isolation, .help = "what protects a session",
     .names = (const char *const[]){"none", "compartments", "unsplit", NULL}},
    {"model", &model, .help = "what the workers are",
     .names = (const char *const[]){"threads", "processes", NULL}},
    {"workers", &workers, 0, MAX_WORKERS, "how many, or 0 for two on each core"},
    {"clients", &clients, 1, 256, "requests under way at a time"},
    {"requests", &requests, 1, 1 << 30, "requests in all"},
    {0},
};

static struct key_file key = {server_key, server_key_end};
// One for each core that has workers, and a client calls its own core's. A run is too short for the
// kernel to balance, so all are pinned, and a single listener would pile requests on one core.
static struct listener listeners[MAX_WORKERS];
static int listener_count;
// These are never called. The others are their clones, and so have the same pages of code.
static struct salus_layout first_session, first_vault;
// Each worker writes a byte to this pipe when it has started.
static int ready[2];

struct worker {
  struct wire wire;
  // The unsplit server uses the last two, and the others the first two.
  struct session_start start;
  struct salus_layout compartment;
  struct site site;
  struct session session;
};

// The first use of an RSA key makes its blinding values. So before the region there is one request
// for each worker, and none takes a second until all have had theirs.
static pthread_barrier_t *all_have_served;

static void prepare(struct worker *w) {
  if (isolation == UNSPLIT) {
    REQUIRE(parse_key(&w->site.key, key) == 0);
    REQUIRE(site_open(&w->site, server_certificate, server_certificate_end - server_certificate) ==
            0);
  } else {
    w->start.certificate = server_certificate;
    w->start.certificate_end = server_certificate_end;
    REQUIRE(salus_clone(&first_vault, &w->start.vault) > 0);
    REQUIRE(salus_call(&w->start.vault, VAULT_SET_KEY, &key, NULL) == 0);
  }
}

static void converse(struct worker *w, int connection) {
  long status;

  do {
    const ssize_t bytes = read(connection, w->wire.in, sizeof w->wire.in);

    REQUIRE(bytes > 0);
    w->wire.in_bytes = bytes;
    status = isolation == UNSPLIT ? session_step(&w->session, &w->wire)
                                  : salus_call(&w->compartment, SESSION_STEP, &w->wire, NULL);
    REQUIRE(status >= 0);
    REQUIRE(write(connection, w->wire.out, w->wire.out_bytes) == (ssize_t)w->wire.out_bytes);
  } while (status == STEP_NEEDS_INPUT);
  close(connection);
}

static void answer(struct worker *w, int connection) {
  if (isolation == UNSPLIT) {
    w->session = (struct session){0};
    REQUIRE(session_open(&w->session, &w->site) == 0);
    converse(w, connection);
    mbedtls_ssl_free(&w->session.tls);
  } else {
    REQUIRE(salus_clone(&first_session, &w->compartment) > 0);
    REQUIRE(salus_call(&w->compartment, SESSION_START, &w->start, NULL) == 0);
    converse(w, connection);
    REQUIRE(salus_call(&w->compartment, SESSION_END, NULL, NULL) == 0);
  }
}

static void *run_worker(void *number) {
  const struct listener listener = listeners[(intptr_t)number % listener_count];
  struct worker *w = calloc(1, sizeof *w);

  REQUIRE(w);
  pin_to_core((intptr_t)number % core_count());
  prepare(w);
  for (int connection, served = 0; (connection = accept(listener.socket, NULL, NULL)) >= 0;) {
    answer(w, connection);
    if (served++) continue;
    pthread_barrier_wait(all_have_served);
    REQUIRE(write(ready[1], "", 1) == 1);
  }
  REQUIRE(errno == EINVAL);
  return NULL;
}

// The records of a flight leave together, when the client next reads: to set TCP_NODELAY pushes.
struct link {
  int socket;
  bool is_corked;
};

static int client_receive(void *context, unsigned char *to, size_t bytes) {
  struct link *link = context;

  if (link->is_corked)
    REQUIRE(setsockopt(link->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
  link->is_corked = false;
  return read(link->socket, to, bytes);
}

static int client_send(void *context, const unsigned char *from, size_t bytes) {
  struct link *link = context;

  link->is_corked = true;
  return send(link->socket, from, bytes, MSG_NOSIGNAL | MSG_MORE);
}

static mbedtls_ssl_config client_config;

static void fetch(int client) {
  static const unsigned char request[] = "GET / HTTP/1.0\r\n\r\n";
  unsigned char response[sizeof RESPONSE];
  struct link link = {http_connect(listeners[client % listener_count].port)};
  mbedtls_ssl_context tls;

  mbedtls_ssl_init(&tls);
  REQUIRE(link.socket >= 0 && mbedtls_ssl_setup(&tls, &client_config) == 0);
  mbedtls_ssl_set_bio(&tls, &link, client_send, client_receive, NULL);
  REQUIRE(mbedtls_ssl_write(&tls, request, sizeof request - 1) == sizeof request - 1);
  REQUIRE(mbedtls_ssl_read(&tls, response, sizeof response) == sizeof RESPONSE - 1);
  REQUIRE(!memcmp(response, RESPONSE, sizeof RESPONSE - 1));
  REQUIRE(mbedtls_ssl_read(&tls, response, 1) == MBEDTLS_ERR_SSL_PEER_CLOSE_NOTIFY);
  mbedtls_ssl_free(&tls);
  close(link.socket);
}

static void run_client(int number) {
  for (long request = number; request < requests; request += clients) fetch(number);
}

// Like ApacheBench, it does not check the certificate.
static int run_load(void) {
  reserve_descriptors();
  REQUIRE(mbedtls_ssl_config_defaults(&client_config, MBEDTLS_SSL_IS_CLIENT,
                                      MBEDTLS_SSL_TRANSPORT_STREAM,
                                      MBEDTLS_SSL_PRESET_DEFAULT) == 0);
  mbedtls_ssl_conf_authmode(&client_config, MBEDTLS_SSL_VERIFY_NONE);
  mbedtls_ssl_conf_rng(&client_config, get_random, NULL);
  for (int i = 0; i < workers; i++) fetch(i);
  for (int i = 0; i < workers; i++) REQUIRE(read(ready[0], &(char){0}, 1) == 1);

  run_threads("requests", clients, run_client);
  printf("%ld responses of %zu bytes\n", requests, sizeof RESPONSE - 1);
  return 0;
}

static pthread_barrier_t *shared_barrier(int count) {
  pthread_barrier_t *barrier =
      mmap(NULL, sizeof *barrier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_barrierattr_t shared;

  REQUIRE(barrier != MAP_FAILED && pthread_barrierattr_init(&shared) == 0);
  REQUIRE(pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) == 0);
  REQUIRE(pthread_barrier_init(barrier, &shared, count) == 0);
  return barrier;
}

// Once in each process of the server, since a child inherits no compartment.
static void load_originals(void) {
  if (isolation == UNSPLIT) return;
  REQUIRE(salus_load(&session_image, &first_session) > 0);
  REQUIRE(salus_load(&vault_image, &first_vault) > 0);
}

// True in the child.
static bool forks(void) {
  const pid_t child = fork();

  REQUIRE(child > 0 || (!child && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0));
  return !child;
}

int main(int argc, char **argv) {
  pthread_t threads[MAX_WORKERS];
  int status;

  parse_options(argv, options);
  if (isolation == NONE) REQUIRE(pinfold_turn_isolation_off() == 0);
  if (!workers) workers = 2 * core_count();
  listener_count = workers < core_count() ? workers : core_count();
  for (int i = 0; i < listener_count; i++) listeners[i] = serve_listen();
  all_have_served = shared_barrier(workers);
  REQUIRE(pipe(ready) == 0);
  if (forks()) return run_load();

  reserve_descriptors();
  if (model == THREADS) load_originals();
  for (intptr_t i = 0; i < workers; i++) {
    if (model == THREADS) {
      REQUIRE(pthread_create(&threads[i], NULL, run_worker, (void *)i) == 0);
    } else if (forks()) {
      load_originals();
      run_worker((void *)i);
      return 0;
    }
  }
  // The load is the first to end well.
  REQUIRE(wait(&status) > 0 && status == 0);
  for (int i = 0; i < listener_count; i++) serve_stop(listeners[i]);
  for (int i = 0; i < workers; i++) {
    REQUIRE(model == THREADS ? pthread_join(threads[i], NULL) == 0 : wait(&status) > 0 && !status);
  }
  return 0;
}
