// SPDX-License-Identifier: MIT
#include "calls.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>

#include "arguments.h"
#include "heap.h"
#include "mappings.h"
#include "profile.h"
#include "relaxed.h"
#include "signals.h"
#include "tracing.h"

static PER_THREAD struct call current;
static PER_THREAD bool repeated;

uint64_t given(int index) { return *argument(&leader->regs, index); }

void on_call(void) {
  // restart_syscall has the arguments and the outputs of the call that it continues.
  if (leader->regs.orig_rax != SYS_restart_syscall || !current.name) {
    current = describe_call(leader->regs.orig_rax);
  }
  if (current.flags & (HARMLESS | VOUCHED) && hand_site_to_agent()) return;
  note_call_in_lockstep();
  repeated = take_repeat();
  totals.calls++;
  compare_arguments(&current);
  current.handle();
}

// The ranges that the kernel may reach through the leader's own view, for one call.
static PER_THREAD uint64_t opened[UIO_MAXIOV];
static PER_THREAD int opened_count;
// The threads that have any. To close a range sooner could make another's call fail.
static int openers;
// Whether the leader made the call from the gadget, and so no longer has its own registers.
static PER_THREAD bool moved;

static uint64_t reachable(uint64_t pointer) {
  if (!is_shared(pointer) || opened_count == UIO_MAXIOV) return pointer;
  return open_to_kernel(opened[opened_count++] = pointer);
}

static uint64_t reachable_vector(uint64_t vector, uint32_t count) {
  static struct iovec parts[UIO_MAXIOV];
  const size_t bytes = count * sizeof *parts;
  const int before = opened_count;

  if (count > UIO_MAXIOV || peek(leader, vector, parts, bytes) < bytes) return vector;
  for (size_t i = 0; i < count; i++) {
    parts[i].iov_base = (void *)reachable((uint64_t)parts[i].iov_base);
  }
  if (opened_count == before) return vector;
  poke(leader, leader->base + SCRATCH_AT, parts, bytes);
  return leader->base + SCRATCH_AT;
}

// Or else a steady stream of ignored signals would keep the call from ever timing out.
static int milliseconds_left(int timeout) {
  static PER_THREAD int64_t began;
  struct timespec t;

  clock_gettime(CLOCK_MONOTONIC, &t);
  const int64_t now = t.tv_sec * 1000000000 + t.tv_nsec;

  if (!repeated) began = now;
  const int64_t left = timeout - (now - began) / 1000000;

  return left > 0 ? left : 0;
}

long leader_calls(void) {
  uint64_t call[7] = {leader->regs.orig_rax};

  for (int i = 0; i < 6; i++) {
    const enum kind kind = current.arguments[i].kind;

    call[1 + i] = given(i);
    if (!has_shared_memory() || kind < POINTER) continue;
    call[1 + i] = kind == GATHER || kind == SCATTER ? reachable_vector(given(i), given(i + 1))
                                                    : reachable(given(i));
  }
  moved = opened_count;
  openers += moved;
  if (current.flags & TIMED && (int)given(3) > 0) {
    call[4] = milliseconds_left(given(3));
    moved |= repeated;
  }
  if (moved) begin_call(leader, call);
  raise_put_off();
  const long result = finish_leaders_call();

  if (opened_count && --openers) opened_count = 0;
  while (opened_count) close_to_kernel(opened[--opened_count]);
  replicate_outputs(&current, result);
  return result;
}

static void return_to_all(void) {
  uint64_t mask = current.mask ? given(current.mask - 1) : 0;

  // pselect6 has no register left for the mask's size, so it takes a pointer to both.
  if (mask && leader->regs.orig_rax == SYS_pselect6) peek(leader, mask, &mask, sizeof mask);
  return_from_call(current.flags & UNBLOCKS, mask);
}

void finish(long result) {
  FOR_VARIANTS(v) v->regs.rax = counterpart(v, result);
  return_to_all();
}

void once(void) {
  const long result = leader_calls();

  if (moved || signal_may_be_due(result, current.flags & UNBLOCKS)) {
    FOR_VARIANTS(v) v->regs.rax = result;
    return return_to_all();
  }
  // The leader's registers are right as they are, and the others lack only the result.
  carry_on(leader, 0);
  FOR_FOLLOWERS(v) {
    trace(v, PTRACE_POKEUSER, offsetof(struct user_regs_struct, rax), (void *)result);
    carry_on(v, 0);
  }
}

static void keep_segment_bases(struct variant *v) {
  struct user_regs_struct now;

  trace(v, PTRACE_GETREGS, 0, &now);
  v->regs.fs_base = now.fs_base, v->regs.gs_base = now.gs_base;
}

void compare_result(const struct variant *v) {
  if (equivalent(v, v->regs.rax, leader->regs.rax)) return;
  diverge("%s returns %lld in the leader and %lld in variant %d", current.name, leader->regs.rax,
          v->regs.rax, v->index);
}

void in_each(void) {
  for (int i = 0; i < 6; i++) {
    if (current.arguments[i].kind >= WORD) refuse_shared(given(i));
  }
  FOR_VARIANTS(v) {
    v->regs.rax = make_own_call(v);
    if (v->regs.orig_rax == SYS_arch_prctl) keep_segment_bases(v);
    compare_result(v);
  }
  return_to_all();
}

// These files would tell every variant the leader's layout as its own.
static bool shows_layout(const char *path) {
  const char *own = text("/proc/%d/", leader->process);

  if (!strncmp(path, "/proc/self/", 11)) own = "/proc/self/";
  if (strncmp(path, own, strlen(own))) return false;
  path += strlen(own);
  return !strcmp(path, "maps") || !strcmp(path, "smaps") || !strcmp(path, "mem");
}

bool opens_layout(void) {
  char path[32] = {0};

  peek(leader, given(leader->regs.orig_rax == SYS_openat), path, sizeof path - 1);
  return shows_layout(path);
}

void on_open(void) { opens_layout() ? finish(-EACCES) : once(); }

void on_kill(void) {
  if ((int)given(0) <= 0) common->group_sender = leader->process;
  once();
}

// A timer's signal carries a pointer.
void on_signal_wait(void) {
  const long result = leader_calls();
  siginfo_t taken;

  if (result > 0 && given(1) && peek(leader, given(1), &taken, sizeof taken) &&
      taken.si_code == SI_TIMER) {
    FOR_FOLLOWERS(v) {
      const uint64_t own = own_data(v, (uint64_t)taken.si_ptr);

      poke(v, v->regs.rsi + offsetof(siginfo_t, si_ptr), &own, sizeof own);
    }
  }
  finish(result);
}

// The C library does without these.
void missing(void) { finish(-ENOSYS); }

void on_exit_group(void) {
  make_own_call(leader);
  broken("the leader outlived %s", current.name);
}

void on_sigreturn(void) {
  FOR_VARIANTS(v) {
    make_own_call(v);
    trace(v, PTRACE_GETREGS, 0, &v->regs);
  }
  return_to_all();
}
