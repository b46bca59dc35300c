// SPDX-License-Identifier: MIT
#include "cache_load.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"
#include "zipf.h"

#define KEYS 8
#define VALUE_BYTES 100
#define PERCENT_SETS 10

static struct client {
  int socket;
  uint32_t values[KEYS];
} *all;

static long thread_count, requests_of_each;
static struct zipf activity;
static atomic_uint values_read;

static void exchange(struct client *client, const char *request, const char *expected) {
  const ssize_t length = strlen(expected);
  char answer[256];

  REQUIRE(write(client->socket, request, strlen(request)) == (ssize_t)strlen(request));
  REQUIRE(recv(client->socket, answer, length, MSG_WAITALL) == length);
  REQUIRE(memcmp(answer, expected, length) == 0);
}

static void set(struct client *client, int key, uint32_t value) {
  char request[256];

  snprintf(request, sizeof request, "set %td:%d 0 0 %d\r\n%0*x\r\n", client - all, key, VALUE_BYTES,
           VALUE_BYTES, value);
  exchange(client, request, "STORED\r\n");
  client->values[key] = value;
}

static uint32_t get(struct client *client, int key) {
  char request[64], answer[256];

  snprintf(request, sizeof request, "get %td:%d\r\n", client - all, key);
  snprintf(answer, sizeof answer, "VALUE %td:%d 0 %d\r\n%0*x\r\nEND\r\n", client - all, key,
           VALUE_BYTES, VALUE_BYTES, client->values[key]);
  exchange(client, request, answer);
  return client->values[key];
}

static void make_requests(int thread) {
  uint32_t random = random_stream(1 + thread), sum = 0;

  for (long i = 0; i < requests_of_each; i++) {
    struct client *client = &all[zipf_draw(activity, &random) * thread_count + thread];
    const int key = random_below(&random, KEYS);

    if (random_below(&random, 100) < PERCENT_SETS) {
      set(client, key, random);
    } else {
      sum += get(client, key);
    }
  }
  values_read += sum;
}

static int connect_to(pid_t server) {
  const struct sockaddr_un address = {AF_UNIX, CACHE_SOCKET};
  const int client = socket(AF_UNIX, SOCK_STREAM, 0);

  REQUIRE(client >= 0);
  while (connect(client, (const void *)&address, sizeof address)) {
    REQUIRE(waitpid(server, NULL, WNOHANG) == 0);
    usleep(1000);
  }
  return client;
}

void cache_load(pid_t server, long threads, long clients, long requests) {
  const long share = (clients + threads - 1) / threads;
  int status;

  thread_count = threads, requests_of_each = requests;
  activity = zipf_make(share, 99);
  REQUIRE(all = calloc(share * threads, sizeof *all));
  for (struct client *client = all; client < all + share * threads; client++) {
    client->socket = connect_to(server);
    for (int key = 0; key < KEYS; key++) set(client, key, key);
  }

  run_threads("requests", threads, make_requests);

  REQUIRE(kill(server, SIGTERM) == 0 && waitpid(server, &status, 0) == server && status == 0);
  printf("checksum %08x\n", values_read);
}
