// SPDX-License-Identifier: MIT
// Has the kernel read an address through sockets, a terminal, a message queue and AIO.
#ifndef CONFORMANCE_FACILITIES_H
#define CONFORMANCE_FACILITIES_H

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <mqueue.h>
#include <sys/syscall.h>

#include "check.h"

enum facility { SOCKET = 1, ZERO_COPY = 2, TERMINAL = 4, QUEUE = 8, AIO = 16, ALL_FACILITIES = 31 };

// Four bytes went through, or none did and the error is EFAULT.
static inline bool was_refused(long result) {
  CHECK(result == 4 || (result == -1 && errno == EFAULT));
  return result < 0;
}

// The kernel pins the pages that such a socket sends, and does not copy them.
static inline int zero_copy_socket(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int server = need(socket(AF_INET, SOCK_STREAM, 0), "no network");
  const int client = socket(AF_INET, SOCK_STREAM, 0);

  CHECK(bind(server, (void *)&address, sizeof address) == 0 && listen(server, 1) == 0);
  CHECK(getsockname(server, (void *)&address, &(socklen_t){sizeof address}) == 0);
  CHECK(setsockopt(client, SOL_SOCKET, SO_ZEROCOPY, &(int){1}, sizeof(int)) == 0);
  CHECK(connect(client, (void *)&address, sizeof address) == 0);
  return client;
}

// Returns as read() and write() do.
static inline long through_aio(int operation, int file, const void *at) {
  struct iocb request = {
      .aio_lio_opcode = operation, .aio_fildes = file, .aio_buf = (uintptr_t)at, .aio_nbytes = 4};
  aio_context_t context = 0;
  struct io_event done;

  need(syscall(SYS_io_setup, 1, &context), "no AIO");
  if (syscall(SYS_io_submit, context, 1, (struct iocb *[]){&request}) < 0) return -1;
  CHECK(syscall(SYS_io_getevents, context, 1, 1, &done, NULL) == 1);
  if (done.res < 0) errno = -done.res;
  return done.res < 0 ? -1 : done.res;
}

// Returns the facilities that refuse to send the four bytes at `at`.
static inline long refusing_facilities(void *at) {
  const int terminal = need(open("/dev/ptmx", O_RDWR | O_NOCTTY), "no terminals");
  const mqd_t queue = need(mq_open("/case", O_CREAT | O_WRONLY, 0600, NULL), "no queues");
  int ends[2];

  CHECK(mq_unlink("/case") == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  return SOCKET * was_refused(send(ends[0], at, 4, 0)) |
         ZERO_COPY * was_refused(send(zero_copy_socket(), at, 4, MSG_ZEROCOPY)) |
         TERMINAL * was_refused(write(terminal, at, 4)) |
         QUEUE * was_refused(mq_send(queue, at, 4, 0) ? -1 : 4) |
         AIO * was_refused(through_aio(IOCB_CMD_PWRITE, ends[0], at));
}

#endif
