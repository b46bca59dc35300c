// SPDX-License-Identifier: MIT
// Runs a command on the host, and asks a supervisor about each path that it or a child uses.
//
// Usage: tracer SOCKET COMMAND...
//
// A question is "USE PID FOLDER PATH". FOLDER is the descriptor from which a relative PATH starts.
// The answer is "=", followed by the path to use in its place if there is one. The process waits
// meanwhile, so the supervisor can put a file there first. tracer.py is the other end.
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"

// The bytes below the stack pointer that a function may be using.
#define RED_ZONE 128
#define CANNOT_TRACE 125

typedef struct user_regs_struct Registers;

static int supervisor;

static void fail(const char *what) {
  perror(what);
  exit(CANNOT_TRACE);
}

// Makes the calls in the table stop for the tracer. All others run at full speed.
static void stop_at_paths(void) {
  struct sock_filter code[CALL_COUNT + 5] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HOST_ARCH, 0, CALL_COUNT + 1),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      [CALL_COUNT + 3] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      [CALL_COUNT + 4] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
  };
  for (size_t i = 0; i < CALL_COUNT; i++)
    code[3 + i] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, CALL_COUNT - i, 0);
  struct sock_fprog filter = {CALL_COUNT + 5, code};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
    fail("seccomp");
}

static long transfer(enum __ptrace_request direction, pid_t pid, Registers *registers) {
  return ptrace(direction, pid, NT_PRSTATUS, &(struct iovec){registers, sizeof *registers});
}

static int open_memory(pid_t pid) {
  char name[32];
  snprintf(name, sizeof name, "/proc/%d/mem", pid);
  return open(name, O_RDWR);
}

// A process whose paths are replaced holds its own registers here until the call returns.
static off_t saved_at(const Registers *registers) {
  return STACK_POINTER(*registers) - RED_ZONE - sizeof *registers;
}

// Returns the length of the path that the supervisor has put in `path`, or 0 to keep the old one.
static size_t ask(enum use use, pid_t pid, int folder, char path[PATH_MAX]) {
  char text[PATH_MAX + 64];
  ssize_t length = snprintf(text, sizeof text, "%c %d %d %s", use, pid, folder, path);
  if (send(supervisor, text, length, 0) < 0 || (length = recv(supervisor, text, PATH_MAX, 0)) < 1)
    fail("supervisor");
  memcpy(path, text + 1, --length);
  path[length] = '\0';
  return length;
}

// Returns whether a path was replaced.
static int enter_call(pid_t pid) {
  Registers before, after;
  if (transfer(PTRACE_GETREGSET, pid, &before)) return 0;
  after = before;
  int memory = open_memory(pid), replaced = 0;
  off_t free_below = saved_at(&before);

  for (const struct call *call = calls; call < calls + CALL_COUNT; call++) {
    if (call->number != (long)CALL_NUMBER(before)) continue;
    char path[PATH_MAX + 1] = "";
    if (call->path != NONE) {
      // Without a path, the call is about a file that is open already.
      if (pread(memory, path, PATH_MAX, *argument(&before, call->path)) < 1 || !*path) continue;
    }
    enum use use = call->use;
    if (use == BY_FLAGS)
      use = *argument(&before, call->path + 1) & (O_ACCMODE | O_CREAT) ? WRITE : READ;
    int folder = call->folder == NONE ? AT_FDCWD : (int)*argument(&before, call->folder);
    size_t length = ask(use, pid, folder, path);
    if (!length || call->path == NONE) continue;
    free_below -= length + 1;
    replaced = pwrite(memory, path, length + 1, free_below) > 0;
    *argument(&after, call->path) = free_below;
  }
  if (replaced) {
    pwrite(memory, &before, sizeof before, saved_at(&before));
    transfer(PTRACE_SETREGSET, pid, &after);
  }
  close(memory);
  return replaced;
}

// A system call must leave its arguments' registers as they were.
static void leave_call(pid_t pid) {
  Registers before, now;
  if (transfer(PTRACE_GETREGSET, pid, &now)) return;
  int memory = open_memory(pid);
  if (pread(memory, &before, sizeof before, saved_at(&now)) == sizeof before) {
    RESULT(before) = RESULT(now);
    for (int i = 0; i < ARGUMENT_COUNT; i++) *argument(&now, i) = *argument(&before, i);
    transfer(PTRACE_SETREGSET, pid, &now);
  }
  close(memory);
}

static void resume(pid_t pid, int status) {
  long signal = WSTOPSIG(status), event = status >> 16;
  if (event == PTRACE_EVENT_SECCOMP && enter_call(pid)) {
    ptrace(PTRACE_SYSCALL, pid, 0, 0);
    return;
  }
  int returned = signal == (SIGTRAP | 0x80);
  if (returned) leave_call(pid);
  // Each new process starts with a SIGSTOP that is only meant for its tracer.
  ptrace(PTRACE_CONT, pid, 0, event || returned || signal == SIGSTOP ? 0 : signal);
}

static pid_t start(char **command) {
  pid_t child = fork();
  if (child < 0) fail("fork");
  if (!child) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0)) fail("ptrace");
    raise(SIGSTOP);
    stop_at_paths();
    execvp(*command, command);
    perror(*command);
    _exit(127);
  }
  int status;
  if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status)) exit(CANNOT_TRACE);
  long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                 PTRACE_O_TRACEEXEC | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                 PTRACE_O_EXITKILL;
  if (ptrace(PTRACE_SETOPTIONS, child, 0, options) || ptrace(PTRACE_CONT, child, 0, 0))
    fail("ptrace");
  return child;
}

int main(int argc, char **argv) {
  if (argc < 3) return CANNOT_TRACE;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
  supervisor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (connect(supervisor, (struct sockaddr *)&address, sizeof address)) fail(argv[1]);

  pid_t command = start(argv + 2), pid;
  for (int status; (pid = waitpid(-1, &status, __WALL)) > 0;) {
    if (WIFSTOPPED(status))
      resume(pid, status);
    else if (pid == command)
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  fail("waitpid");
}
