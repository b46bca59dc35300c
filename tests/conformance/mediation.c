// SPDX-License-Identifier: MIT
// The ways to a pool that lead through the kernel, and not through the pool's own mapping.
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "check.h"

enum { A = 1 };

static uint32_t ordinary[2];

// Counts how many ways of having the kernel reach `at` are refused, of the five that it tries.
static int refusals(void *at) {
  struct iovec there = {at, 4}, here = {&ordinary[1], 4};
  int memory = open("/proc/self/mem", O_RDWR), ends[2], refused = 0;

  CHECK(pipe(ends) == 0);
  refused += pread64(memory, here.iov_base, 4, (uintptr_t)at) == -1 && errno == EIO;
  refused += pwrite64(memory, here.iov_base, 4, (uintptr_t)at) == -1 && errno == EIO;
  refused += process_vm_readv(getpid(), &here, 1, &there, 1, 0) == -1 && errno == EFAULT;
  refused += process_vm_writev(getpid(), &here, 1, &there, 1, 0) == -1 && errno == EFAULT;
  refused += vmsplice(ends[1], &there, 1, 0) == -1 && errno == EFAULT;
  return refused;
}

static void stop_before_and_in_shred(void) {
  CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
  raise(SIGSTOP);
  uint32_t *secret = make_secret(A, 64);
  CHECK(shred_enter(A) == 0 && holds_pattern(A, secret, 64));
  raise(SIGSTOP);
  for (;;) pause();
}

static bool peek_refused(pid_t child) {
  int status;

  CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
  errno = 0;
  return ptrace(PTRACE_PEEKDATA, child, ordinary, 0) == -1 && errno == EPERM;
}

// A tracer could read a shred's registers, or have it copy the pool out.
static void check_ptrace(void) {
  char registers[1024];
  pid_t child = fork();

  if (child == 0) stop_before_and_in_shred();
  CHECK(!peek_refused(child) && ptrace(PTRACE_CONT, child, 0, 0) == 0);
  CHECK(peek_refused(child));
  CHECK(ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS,
               &(struct iovec){registers, sizeof registers}) == -1 &&
        errno == EPERM);
  CHECK(ptrace(PTRACE_DETACH, child, 0, 0) == 0);
  CHECK(ptrace(PTRACE_ATTACH, child, 0, 0) == -1 && errno == EPERM);
  CHECK(ptrace(PTRACE_SEIZE, child, 0, 0) == -1 && errno == EPERM);
  CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
}

// What is loaded is no module, so a request that gets through fails for that reason.
static bool module_refused(void) {
  CHECK(syscall(SYS_init_module, ordinary, sizeof ordinary, "") == -1);
  return errno == EPERM;
}

// It shows a blocked thread's registers.
static bool system_call_hidden(void) {
  char text[200];

  return read(open("/proc/self/syscall", O_RDONLY), text, sizeof text) == -1 && errno == EPERM;
}

static int physical;
static volatile char *physical_page;

static void check_locked_down(void) {
  CHECK(module_refused());
  CHECK(open("/dev/mem", O_RDONLY) == -1 && errno == EPERM);
  CHECK(pread64(physical, ordinary, 4, RAM_ADDRESS) == -1 && errno == EPERM);
  CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, physical, RAM_ADDRESS) == MAP_FAILED);
  CHECK(errno == EPERM);
  CHECK(remap_file_pages((void *)physical_page, PAGE, 0, RAM_ADDRESS / PAGE, 0) == -1);
  CHECK(errno == EPERM && kernel_read_denied((void *)physical_page));
}

CASE(12, side_doors,
     "/proc/self/mem, process_vm_readv, vmsplice, ptrace, /dev/mem and modules are refused") {
  expect_failure(in_user_mode(), "the kernel reads a pool for whoever asks");
  check_ptrace();

  // These work until the first pool, and again now that the tracee's is gone.
  physical = need(open("/dev/mem", O_RDWR), "no /dev/mem");
  physical_page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, physical, RAM_ADDRESS);
  CHECK(pread64(physical, ordinary, 4, RAM_ADDRESS) == 4);
  CHECK(!kernel_read_denied((void *)physical_page) && !module_refused());
  CHECK(!system_call_hidden());

  uint32_t *secret = make_secret(A, 64);
  CHECK(system_call_hidden());
  check_locked_down();
  CHECK(status_of(check_locked_down) == 0);

  CHECK(refusals(ordinary) == 0);
  CHECK(refusals(secret) == 5);
  CHECK(shred_enter(A) == 0 && holds_pattern(A, secret, 64));
  CHECK(refusals(secret) == 5);
  CHECK(shred_exit() == 0 && secret_intact(A, secret, 64));
}
