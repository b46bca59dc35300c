// SPDX-License-Identifier: MIT
#include "http.h"

#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "workload.h"

#define RETRY_US 10000
#define RETRIES 6000

struct response {
  int connection;
  // The part of the body that is in the buffer.
  const char *piece;
  size_t piece_bytes;
  char buffer[16 << 10];
};

struct load {
  const struct http_page *pages;
  int count;
  long requests;
  atomic_long next;
};

int http_connect(int port) {
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

  REQUIRE(connection >= 0);
  if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0) return connection;
  REQUIRE(errno == ECONNREFUSED);
  close(connection);
  return -1;
}

// Sends the request, and reads up to the first piece of the body, which may be empty.
static void request(struct response *r, int port, const char *path) {
  int length =
      snprintf(r->buffer, sizeof r->buffer, "GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n", path);
  size_t filled = 0;
  char *blank_line;
  int status;

  REQUIRE((size_t)length < sizeof r->buffer);
  r->connection = http_connect(port);
  REQUIRE(r->connection >= 0);
  REQUIRE(send(r->connection, r->buffer, length, MSG_NOSIGNAL) == length);

  while (!(blank_line = memmem(r->buffer, filled, "\r\n\r\n", 4))) {
    ssize_t header_bytes = read(r->connection, r->buffer + filled, sizeof r->buffer - filled);

    REQUIRE(header_bytes > 0);
    filled += header_bytes;
  }
  *blank_line = '\0';
  REQUIRE(sscanf(r->buffer, "HTTP/1.%*1[01] %3d", &status) == 1);
  if (status != 200) fprintf(stderr, "GET %s: status %d\n", path, status);
  REQUIRE(status == 200);
  r->piece = blank_line + 4;
  r->piece_bytes = r->buffer + filled - r->piece;
}

// At the end of the body, closes the connection and returns false.
static bool next_piece(struct response *r) {
  ssize_t body_bytes = read(r->connection, r->buffer, sizeof r->buffer);

  REQUIRE(body_bytes >= 0);
  r->piece = r->buffer;
  r->piece_bytes = body_bytes;
  if (!body_bytes) close(r->connection);
  return body_bytes;
}

static void verify(const struct http_page *page) {
  const char *expected = page->expected;
  size_t missing_bytes = page->expected_bytes;
  struct response r;

  request(&r, page->port, page->path);
  do {
    REQUIRE(r.piece_bytes <= missing_bytes && memcmp(r.piece, expected, r.piece_bytes) == 0);
    expected += r.piece_bytes;
    missing_bytes -= r.piece_bytes;
  } while (next_piece(&r));
  REQUIRE(missing_bytes == 0);
}

static void *run_client(void *argument) {
  struct load *load = argument;

  for (long i; (i = load->next++) < load->requests;) verify(&load->pages[i % load->count]);
  return NULL;
}

void http_await(int port) {
  int connection;

  for (int attempts = 0; (connection = http_connect(port)) < 0; attempts++) {
    REQUIRE(attempts < RETRIES);
    usleep(RETRY_US);
  }
  close(connection);
}

void http_load(int port, const char *path, int clients, long requests, const void *expected,
               size_t expected_bytes) {
  http_load_mix(&(struct http_page){port, path, expected, expected_bytes}, 1, clients, requests);
}

void http_load_mix(const struct http_page *pages, int count, int clients, long requests) {
  struct load load = {.pages = pages, .count = count, .requests = requests};
  pthread_t *ids = calloc(clients, sizeof *ids);

  REQUIRE(ids);
  for (int i = 0; i < clients; i++) REQUIRE(pthread_create(&ids[i], NULL, run_client, &load) == 0);
  for (int i = 0; i < clients; i++) pthread_join(ids[i], NULL);
  free(ids);
}

size_t http_get(int port, const char *path, void *body, size_t room) {
  struct response r;
  size_t bytes = 0;

  request(&r, port, path);
  do {
    REQUIRE(r.piece_bytes <= room - bytes);
    memcpy((char *)body + bytes, r.piece, r.piece_bytes);
    bytes += r.piece_bytes;
  } while (next_piece(&r));
  return bytes;
}
