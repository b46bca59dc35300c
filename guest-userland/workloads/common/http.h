// SPDX-License-Identifier: MIT
// A load generator for a server on 127.0.0.1, in the manner of ApacheBench: HTTP/1.0, with a
// connection for each request. Any status but 200 ends the program.
#ifndef HTTP_H
#define HTTP_H

#include <stddef.h>

struct http_page {
  int port;
  const char *path;
  const void *expected;
  size_t expected_bytes;
};

// Returns a socket, or -1 if nothing listens there.
int http_connect(int port);

// Returns once the port accepts a connection, on which it sends nothing. Gives up after a minute.
void http_await(int port);

// Makes `requests` in all, from `clients` threads, and requires exactly this body each time.
void http_load(int port, const char *path, int clients, long requests, const void *expected,
               size_t expected_bytes);

// The same, with request i for pages[i % count].
void http_load_mix(const struct http_page *pages, int count, int clients, long requests);

// Makes one request. Returns the length of the body, which must fit.
size_t http_get(int port, const char *path, void *body, size_t room);

#endif
