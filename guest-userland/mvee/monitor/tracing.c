// SPDX-License-Identifier: MIT
#include "tracing.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"
#include "signals.h"
#include "threads.h"
#include "waiting.h"

#define TRACE_OPTIONS                                                                    \
  (PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | \
   PTRACE_O_TRACECLONE | PTRACE_O_TRACESECCOMP)

int await_stop(struct variant *v) {
  const int status = await_report(v);

  if (!WIFSTOPPED(status)) ended(v, status);
  return status;
}

// Only SIGKILL takes a variant out of its stop.
static _Noreturn void lost(struct variant *v, const char *what) {
  if (errno != ESRCH) broken("%s: %m", what);
  kill(v->pid, SIGKILL);
  for (;;) await_stop(v);
}

void trace(struct variant *v, enum __ptrace_request request, uint64_t address, const void *data) {
  if (ptrace(request, v->pid, address, data) < 0) lost(v, "ptrace");
}

bool seize(struct variant *v) {
  v->entered = false;
  if (ptrace(PTRACE_SEIZE, v->pid, 0, TRACE_OPTIONS) == 0) return true;
  if (errno != ESRCH) broken("cannot trace a variant: %m");
  return false;
}

// A follower's calls are skipped unless the monitor makes them, which saves it the second stop.
// Under relaxed monitoring, it is the leader's filter that stops it.
void carry_on(struct variant *v, int signal) {
  const int how = v->index ? PTRACE_SYSEMU : options.relaxed ? PTRACE_CONT : PTRACE_SYSCALL;

  trace(v, how, 0, (void *)(long)signal);
  if (how != PTRACE_SYSCALL) v->entered = false;
  v->state = RUNNING;
}

void resume(struct variant *v, int signal) {
  // Or else the kernel would make the call, or restart it.
  if (!signal) v->regs.orig_rax = -1;
  trace(v, PTRACE_SETREGS, 0, &v->regs);
  carry_on(v, signal);
}

unsigned long long *argument(struct user_regs_struct *r, int index) {
  return (unsigned long long *[]){&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9}[index];
}

// Runs to the entry or the exit of a call, and returns 0; or to a signal.
static int run_until(struct variant *v, bool entry, bool may_sleep) {
  for (;;) {
    trace(v, PTRACE_SYSCALL, 0, 0);
    if (may_sleep) let_others_run_while_asleep();
    const int status = await_stop(v);

    if (WSTOPSIG(status) == CALL_STOP) {
      if ((v->entered = !v->entered) == entry) return 0;
    } else if (!(status >> 16)) {
      trace(v, PTRACE_GETSIGINFO, 0, &v->signal);
      return WSTOPSIG(status);
    }
  }
}

static long result_of(struct variant *v) {
  errno = 0;
  const long result = ptrace(PTRACE_PEEKUSER, v->pid, offsetof(struct user_regs_struct, rax), 0);

  if (errno) lost(v, "ptrace");
  return result;
}

long finish_call(struct variant *v) { return run_until(v, false, false), result_of(v); }

long finish_leaders_call(void) { return run_until(leader, false, true), result_of(leader); }

// Before the variant has our pages, lay_out() puts the instruction where it stands.
static void go_to_gadget(struct variant *v, struct user_regs_struct *regs) {
  if (v->has_gadget) regs->rip = v->base + GADGET_AT;
  regs->orig_rax = -1;
  trace(v, PTRACE_SETREGS, 0, regs);
}

void begin_call(struct variant *v, const uint64_t number_and_arguments[7]) {
  struct user_regs_struct regs = v->regs;

  regs.rax = number_and_arguments[0];
  for (int i = 0; i < 6; i++) *argument(&regs, i) = number_and_arguments[1 + i];
  go_to_gadget(v, &regs);
  while (run_until(v, true, false)) {
    if (is_fault(&v->signal)) broken("a variant faulted in the monitor's own code");
    put_off_signal(v);
  }
}

long call_with(struct variant *v, const uint64_t number_and_arguments[7]) {
  long result;

  // A fork gives way to any signal that is pending.
  do begin_call(v, number_and_arguments);
  while ((result = finish_call(v)) == -ERESTARTNOINTR);
  return result;
}

long succeeded(long result, uint64_t call) {
  if (is_error(result)) broken("%s in a variant: %s", call_name(call), strerror(-result));
  return result;
}

long make_own_call(struct variant *v) {
  struct user_regs_struct *r = &v->regs;

  if (!v->index && v->entered) return finish_call(v);
  return call_in(v, r->orig_rax, r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9);
}

int next_signal(struct variant *v) {
  struct user_regs_struct regs = v->regs;

  regs.rax = SYS_getpid;
  go_to_gadget(v, &regs);
  const int signal = run_until(v, true, false);

  if (!signal) finish_call(v);
  return signal;
}

static size_t moved(struct variant *v, ssize_t bytes) {
  if (bytes < 0 && errno != EFAULT) lost(v, "cannot reach a variant's memory");
  return bytes < 0 ? 0 : bytes;
}

size_t peek(struct variant *v, uint64_t address, void *to, size_t bytes) {
  const struct iovec here = {to, bytes}, there = {(void *)address, bytes};

  return bytes ? moved(v, process_vm_readv(v->pid, &here, 1, &there, 1, 0)) : 0;
}

size_t poke(struct variant *v, uint64_t address, const void *from, size_t bytes) {
  const struct iovec here = {(void *)from, bytes}, there = {(void *)address, bytes};

  return bytes ? moved(v, process_vm_writev(v->pid, &here, 1, &there, 1, 0)) : 0;
}

void poke_code(struct variant *v, uint64_t address, const void *from, size_t bytes) {
  for (size_t at = 0, part; at < bytes; at += part) {
    const uint64_t skip = (address + at) % 8, place = address + at - skip;
    uint64_t word = 0;

    part = bytes - at < 8 - skip ? bytes - at : 8 - skip;
    if (part < 8) peek(v, place, &word, 8);
    memcpy((char *)&word + skip, from + at, part);
    trace(v, PTRACE_POKETEXT, place, (void *)word);
  }
}

const char *text(const char *format, ...) {
  static char texts[8][512];
  static unsigned turn;
  char *into = texts[turn++ % COUNT(texts)];
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(into, sizeof *texts, format, arguments);
  va_end(arguments);
  return into;
}

uint64_t lend(struct variant *v, const char *string) {
  poke(v, v->base + SCRATCH_AT, string, strlen(string) + 1);
  return v->base + SCRATCH_AT;
}

int borrow_descriptor(int leaders) {
  const int process = must(syscall(SYS_pidfd_open, leader->process, 0), "pidfd_open");
  const int file = must(syscall(SYS_pidfd_getfd, process, leaders, 0), "pidfd_getfd");

  close(process);
  return file;
}

long reopen(struct variant *v, int leaders, int flags) {
  return must_in(v, SYS_open, lend(v, text("/proc/%d/fd/%d", leader->pid, leaders)), flags);
}

uint64_t status_of(pid_t thread, const char *format) {
  FILE *file = fopen(text("/proc/%d/status", thread), "re");
  uint64_t value = 0;
  char line[256];

  while (file && fgets(line, sizeof line, file) && sscanf(line, format, &value) != 1) continue;
  if (file) fclose(file);
  return value;
}

const struct area *areas_of(const struct variant *v) {
  static struct area *areas;
  FILE *file = fopen(text("/proc/%d/maps", v->pid), "re");
  char line[PAGE + 128];

  if (!file) broken("cannot read a variant's mappings: %m");
  for (size_t count = 0;; count++) {
    if (!(areas = reallocarray(areas, count + 1, sizeof *areas))) broken("out of memory");
    struct area *area = memset(&areas[count], 0, sizeof *area);

    if (!fgets(line, sizeof line, file)) break;
    sscanf(line, "%lx-%lx %4s %*s %*s %*s %255[^\n]", &area->start, &area->end, area->rights,
           area->path);
  }
  fclose(file);
  return areas;
}
