// SPDX-License-Identifier: MIT
// The server's side of HTTP/1.0 on 127.0.0.1, with blocking sockets.
#ifndef SERVE_H
#define SERVE_H

#include <stddef.h>

struct listener {
  int socket, port;
};

// For a process that will have many connections, before it has threads. To grow a table of
// descriptors that threads share, Linux waits for RCU, which idles every core for some ticks.
void reserve_descriptors(void);

// On a port that the kernel chooses.
struct listener serve_listen(void);

// Has answer() write the response to each request, until serve_stop(). Any number of threads and
// processes may serve one listener.
void serve(struct listener listener, void (*answer)(int connection, const char *path));
void serve_stop(struct listener listener);

// Sends a header and a body in two parts. There is no Content-Length, so answer() may add more.
void serve_send(int connection, const void *body, size_t bytes, const void *tail,
                size_t tail_bytes);
void serve_not_found(int connection);

#endif
