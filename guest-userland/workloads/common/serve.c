// SPDX-License-Identifier: MIT
#include "serve.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "workload.h"

#define REQUEST_BYTES 1024
#define LAST_DESCRIPTOR 511

void reserve_descriptors(void) {
  REQUIRE(close(fcntl(STDERR_FILENO, F_DUPFD, LAST_DESCRIPTOR)) == 0);
}

struct listener serve_listen(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  int listening = socket(AF_INET, SOCK_STREAM, 0);

  REQUIRE(listening >= 0);
  REQUIRE(bind(listening, (struct sockaddr *)&address, length) == 0);
  REQUIRE(listen(listening, SOMAXCONN) == 0);
  REQUIRE(getsockname(listening, (struct sockaddr *)&address, &length) == 0);
  return (struct listener){listening, ntohs(address.sin_port)};
}

// Returns NULL for anything but a whole GET request.
static const char *read_path(int connection, char request[REQUEST_BYTES]) {
  size_t filled = 0;

  do {
    ssize_t bytes = read(connection, request + filled, REQUEST_BYTES - 1 - filled);

    if (bytes <= 0) return NULL;
    request[filled += bytes] = '\0';
  } while (!strstr(request, "\r\n\r\n"));
  if (strncmp(request, "GET ", 4)) return NULL;

  char *path = request + 4;
  path[strcspn(path, " \r")] = '\0';
  return path;
}

void serve(struct listener listener, void (*answer)(int connection, const char *path)) {
  for (int connection; (connection = accept(listener.socket, NULL, NULL)) >= 0; close(connection)) {
    char request[REQUEST_BYTES];
    const char *path = read_path(connection, request);

    if (path) answer(connection, path);
  }
  // Linux's word for a listener that has been shut down.
  REQUIRE(errno == EINVAL);
}

void serve_stop(struct listener listener) { REQUIRE(shutdown(listener.socket, SHUT_RDWR) == 0); }

// It is for the client to notice a response that is cut short.
void serve_send(int connection, const void *body, size_t bytes, const void *tail,
                size_t tail_bytes) {
  static const char header[] = "HTTP/1.0 200 OK\r\nContent-Type: application/octet-stream\r\n\r\n";
  struct iovec parts[] = {
      {(void *)header, sizeof header - 1}, {(void *)body, bytes}, {(void *)tail, tail_bytes}};

  sendmsg(connection, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, MSG_NOSIGNAL);
}

void serve_not_found(int connection) {
  static const char header[] = "HTTP/1.0 404 Not Found\r\n\r\n";

  send(connection, header, sizeof header - 1, MSG_NOSIGNAL);
}
