// SPDX-License-Identifier: MIT
// The interface's errors, and a thread's way out of a shred.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "check.h"

enum { A = 1, B = 2 };

static void try_to_leave(void *result) {
  *(int *)result = shred_exit();
  CHECK(shred_enter(B) == -EBUSY);
}

CASE(20, misuse, "nested entries, stray exits and bad blocks are errors that change nothing") {
  uint32_t *secret = make_secret(A, 64);
  int result = 0;

  CHECK(shred_exit() == -EPERM);
  CHECK(shred_enter(-1) == -EINVAL);
  CHECK(spool_alloc(16) == NULL && errno == EPERM);
  spool_free(secret);

  CHECK(shred_enter(A) == 0);
  CHECK(shred_enter(A) == -EBUSY && shred_enter(B) == -EBUSY);
  CHECK(shred_call(A, try_to_leave, &result) == -EBUSY && result == 0);
  CHECK(spool_alloc(SIZE_MAX) == NULL && errno == ENOMEM);
  void *freed = spool_alloc(16), *bad_blocks[] = {secret + 4, &result, freed};
  errno = 0;
  spool_free(freed);
  CHECK(errno == 0);
  for (int i = 0; i < 3; i++, errno = 0) {
    spool_free(bad_blocks[i]);
    CHECK(errno == EINVAL);
  }
  CHECK(holds_pattern(A, secret, 64));
  CHECK(shred_exit() == 0);

  CHECK(shred_call(A, try_to_leave, &result) == 0 && result == -EBUSY);
  CHECK(shred_exit() == -EPERM);
}

// Makes the calls that might end a shred seem to succeed, and getppid() as the twin.
static void fake_system_calls(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 4, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 0),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};

  CHECK(need(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter), "no seccomp") == 0);
  CHECK(getppid() == 0);
}

static void *exit_under_filter(void *secret) {
  CHECK(shred_enter(A) == 0);
  fake_system_calls();
  CHECK(holds_pattern(A, secret, 64));
  CHECK(shred_exit() == 0);
  CHECK(read_denied(secret));
  return NULL;
}

static void exit_without_device(uint32_t *secret) {
  // The library opens it before anything else.
  const int device = STDERR_FILENO + 1, copy = dup(device);

  CHECK(shred_enter(A) == 0 && close(device) == 0);
  CHECK(holds_pattern(A, secret, 64));
  CHECK(shred_exit() == 0);
  CHECK(read_denied(secret));
  CHECK(shred_enter(A) == -EBADF && dup2(copy, device) == device);
}

CASE(21, way_out, "neither closing the device nor a seccomp filter keeps a thread in its shred") {
  expect_failure(mechanism_is("mprotect"), "a filter can fake the call that shuts a pool");
  uint32_t *secret = make_secret(A, 64);

  if (!in_user_mode()) exit_without_device(secret);
  pthread_join(start_thread(exit_under_filter, (intptr_t)secret), NULL);
  CHECK(secret_intact(A, secret, 64));
}
