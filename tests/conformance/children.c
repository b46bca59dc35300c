// SPDX-License-Identifier: MIT
// New processes, threads and programs.
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "check.h"

enum { A = 1 };

static uint32_t *secret;
static uint32_t ordinary[2];

static bool unmapped(void *at) { return msync(at, PAGE, MS_ASYNC) == -1 && errno == ENOMEM; }

static void read_in_child(void) {
  CHECK(unmapped(secret) && read_denied(secret));
  CHECK(shred_enter(A) == 0 && read_denied(secret));
  CHECK(secret_intact(A, make_secret(A, PAGE), PAGE));
}

ROLE(after_exec) { return unmapped(argument) && shred_exit() == -EPERM ? 42 : 1; }

static void exec_with_pool(void) {
  void *own = make_secret(A, PAGE);

  CHECK(shred_enter(A) == 0);
  exec_as("after_exec", own);
  CHECK(errno == EPERM && holds_pattern(A, own, PAGE) && shred_exit() == 0);
  exec_as("after_exec", own);
}

static bool denied_after_vfork(void *at) {
  int status;
  pid_t child = vfork();

  if (child == 0) _exit(kernel_read_denied(at));
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

static void *read_in_thread(void *at) { return read_denied(at) ? at : NULL; }

static bool denied_in_thread(void *at) {
  void *denied;

  pthread_join(start_thread(read_in_thread, (intptr_t)at), &denied);
  return denied;
}

// An io_uring with room for one request.
static struct {
  int file;
  struct io_uring_params layout;
  char *queues;
  struct io_uring_sqe *request;
} ring;

static atomic_uint *ring_word(unsigned offset) { return (atomic_uint *)(ring.queues + offset); }

static void open_ring(void) {
  const int access = PROT_READ | PROT_WRITE;

  ring.file = need(syscall(SYS_io_uring_setup, 1, &ring.layout), "no io_uring");
  ring.queues = mmap(NULL, PAGE, access, MAP_SHARED, ring.file, IORING_OFF_SQ_RING);
  ring.request = mmap(NULL, PAGE, access, MAP_SHARED, ring.file, IORING_OFF_SQES);
  CHECK(ring.queues != MAP_FAILED && ring.request != MAP_FAILED);
}

static void submit_request(struct io_uring_sqe request) {
  *ring.request = request;
  ++*ring_word(ring.layout.sq_off.tail);
  CHECK(syscall(SYS_io_uring_enter, ring.file, 1, 0, 0, NULL, 0) == 1);
}

static void submit(int operation, int flags, int file, void *buffer) {
  submit_request((struct io_uring_sqe){
      .opcode = operation, .flags = flags, .fd = file, .addr = (uintptr_t)buffer, .len = 4});
}

static int result(void) {
  const struct io_cqring_offsets *at = &ring.layout.cq_off;
  struct io_uring_cqe *results = (void *)(ring.queues + at->cqes);

  CHECK(syscall(SYS_io_uring_enter, ring.file, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 0);
  return results[(*ring_word(at->head))++ & *ring_word(at->ring_mask)].res;
}

static void check_io_uring(void) {
  int full[2], empty[2];

  open_ring();
  CHECK(pipe(full) == 0 && pipe(empty) == 0);
  submit(IORING_OP_WRITE, IOSQE_ASYNC, full[1], ordinary);
  CHECK(result() == 4);
  submit(IORING_OP_WRITE, IOSQE_ASYNC, full[1], secret);
  CHECK(result() == -EFAULT);

  // A request that was made outside is retried by its thread, wherever that then is.
  for (int in_shred = 0; in_shred < 2; in_shred++) {
    submit(IORING_OP_READ, 0, empty[0], in_shred ? secret : ordinary);
    if (in_shred) CHECK(shred_enter(A) == 0 && holds_pattern(A, secret, 64));
    CHECK(write(empty[1], "data", 4) == 4);
    CHECK(result() == (in_shred ? -EPERM : 4));
  }
  CHECK(shred_exit() == 0);
}

// This request finishes by a path of its own. Debian 12's headers lack its name.
static int waitid_into(void *buffer) {
  enum { IORING_OP_WAITID = 50 };
  pid_t child = fork();

  while (child == 0) pause();
  submit_request((struct io_uring_sqe){.opcode = IORING_OP_WAITID,
                                       .fd = child,
                                       .len = P_PID,
                                       .file_index = WEXITED,
                                       .addr2 = (uintptr_t)buffer});
  if (buffer == secret) CHECK(shred_enter(A) == 0 && holds_pattern(A, secret, 64));
  CHECK(kill(child, SIGKILL) == 0);
  return result();
}

CASE(15, children, "fork, vfork and clone give no access to a pool") {
  pthread_t thread;

  secret = make_secret(A, PAGE);
  CHECK(!unmapped(secret) && status_of(read_in_child) == 0);
  CHECK(!denied_after_vfork(ordinary) && denied_after_vfork(secret));
  CHECK(!denied_in_thread(ordinary) && denied_in_thread(secret));

  CHECK(shred_enter(A) == 0);
  CHECK(fork() == -1 && errno == EPERM);
  CHECK(pthread_create(&thread, NULL, read_in_thread, secret) == EPERM);
  CHECK(shred_exit() == 0);
  CHECK(secret_intact(A, secret, PAGE));
}

CASE(150, exec_and_io_uring, "exec and io_uring give no access to a pool") {
  expect_failure(in_user_mode(), "the kernel does not know that a thread is in a shred");
  secret = make_secret(A, PAGE);
  CHECK(WEXITSTATUS(status_of(exec_with_pool)) == 42);
  check_io_uring();
  CHECK(waitid_into(&(siginfo_t){0}) == 0);
  CHECK(waitid_into(secret) == -EFAULT && shred_exit() == 0);
  CHECK(secret_intact(A, secret, PAGE));
}
