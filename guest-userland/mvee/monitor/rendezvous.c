// SPDX-License-Identifier: MIT
// The monitor's loop: it collects the variants as they stop, and acts once they can be compared.
#include <errno.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include "access.h"
#include "agents.h"
#include "calls.h"
#include "heap.h"
#include "profile.h"
#include "relaxed.h"
#include "signals.h"
#include "threads.h"
#include "tracing.h"
#include "waiting.h"

static const char *whereabouts(const struct variant *v) {
  switch (v->state) {
    case AT_CALL: return text("calls %s", call_name(v->regs.orig_rax));
    case AT_ACCESS: return describe_access(v);
    case AT_CLOCK: return "reads the time stamp counter";
    case IN_AGENT: return describe_wait(v);
    case AT_FAULT:
      return text("takes SIG%s at %s, for the address %p", sigabbrev_np(v->signal.si_signo),
                  site_name(v, site_of(v)), v->signal.si_addr);
    default: return "runs on";
  }
}

void disagree(const struct variant *v) {
  diverge("the leader %s, but variant %d %s",
          is_behind(v) ? describe_next_read(v) : whereabouts(leader), v->index, whereabouts(v));
}

// Returns the length of rdtsc or rdtscp, or 0.
static size_t clock_instruction(struct variant *v) {
  uint8_t code[3] = {0};

  peek(v, v->regs.rip, code, sizeof code);
  return !memcmp(code, "\x0f\x31", 2) ? 2 : !memcmp(code, "\x0f\x01\xf9", 3) ? 3 : 0;
}

static void on_clock(void) {
  unsigned core;
  const uint64_t now = __rdtscp(&core);

  FOR_VARIANTS(v) {
    const size_t length = clock_instruction(v);

    v->regs.rax = (uint32_t)now, v->regs.rdx = now >> 32, v->regs.rip += length;
    if (length == 3) v->regs.rcx = core;
    resume(v, 0);
  }
}

static void on_fault(void) {
  const siginfo_t *s = &leader->signal;

  FOR_FOLLOWERS(v) {
    if (v->signal.si_signo != s->si_signo || !equivalent(v, v->regs.rip, leader->regs.rip) ||
        !is_one_block(v, (uint64_t)v->signal.si_addr, (uint64_t)s->si_addr)) {
      disagree(v);
    }
  }
  raise_fault(s->si_signo, s->si_code, (uint64_t)s->si_addr);
}

static void on_signal(struct variant *v) {
  trace(v, PTRACE_GETSIGINFO, 0, &v->signal);
  if (!is_fault(&v->signal)) return signal_arrived(v);
  trace(v, PTRACE_GETREGS, 0, &v->regs);
  if (recover_in_gate(v)) return;
  v->state = AT_FAULT;
  if (v->signal.si_signo != SIGSEGV) return;
  if ((uint64_t)v->signal.si_addr - v->base - WINDOW_AT < WINDOW_BYTES) {
    v->state = AT_ACCESS;
    note_access(v);
  } else if (v->signal.si_code == SI_KERNEL && clock_instruction(v)) {
    v->state = AT_CLOCK;
  }
}

// int $0x80 has other numbers and other registers, so the wrong things would be compared. A kernel
// without it spares the question.
static void refuse_32_bit_call(void) {
  static int possible = -1;
  struct __ptrace_syscall_info call;

  if (possible < 0) possible = !access("/proc/sys/abi/vsyscall32", F_OK);
  if (!possible && leader->regs.rcx == leader->regs.rip) return;
  trace(leader, PTRACE_GET_SYSCALL_INFO, sizeof call, &call);
  if (call.arch != AUDIT_ARCH_X86_64) refuse("the 32-bit system call %lld", leader->regs.orig_rax);
}

static void on_entry(struct variant *v) {
  v->entered = true;
  trace(v, PTRACE_GETREGS, 0, &v->regs);
  v->state = AT_CALL;
  if (v == leader) refuse_32_bit_call();
  if (v->regs.orig_rax == SYS_MVEE) return on_request(v);
  if (v->regs.orig_rax == SYS_brk) return move_break(v);
  if (v == leader && options.relaxed) vouch_if_relayed();
}

static void on_stop(struct variant *v, int status) {
  if (status >> 16 == PTRACE_EVENT_SECCOMP) return on_entry(v);
  if (status >> 16) {
    // Job control stops the leader, and the others wait for it at the next rendezvous.
    if (v == leader && WSTOPSIG(status) != SIGTRAP) return trace(v, PTRACE_LISTEN, 0, 0);
    return carry_on(v, 0);
  }
  if (WSTOPSIG(status) != CALL_STOP) return on_signal(v);
  if (!v->entered) return on_entry(v);
  // The exit of a call that was skipped.
  v->entered = false;
  carry_on(v, 0);
}

// None is running, and none can go on alone. That includes variants that wait at different kinds of
// rendezvous, one in its agent and another in the monitor: they would wait for ever.
static void meet(void) {
  heed_others();
  FOR_FOLLOWERS(v) {
    if (v->state != leader->state) disagree(v);
    if (v->state == AT_CALL && v->regs.orig_rax != leader->regs.orig_rax) disagree(v);
  }
  if (leader->state == IN_AGENT) disagree(&variants[1]);
  compare_agents();
  if (leader->state == AT_CALL) end_turn_if_long();
  switch (leader->state) {
    case AT_CALL: return leader->regs.orig_rax == SYS_MVEE ? on_hello() : on_call();
    case AT_ACCESS: return access_in_lockstep();
    case AT_CLOCK: return on_clock();
    default: return on_fault();
  }
}

// Returns whether any variant was resumed.
static bool progress(void) {
  bool running = false;

  FOR_FOLLOWERS(v) {
    if (v->state == RUNNING || v->state == IN_AGENT || !is_behind(v)) continue;
    if (v->state != AT_ACCESS || !catch_up(v)) disagree(v);
    return true;
  }
  if (wake_agents() || (leader->state == AT_ACCESS && read_ahead())) return true;
  FOR_VARIANTS(v) running |= v->state == RUNNING;
  if (!running) meet();
  return false;
}

static long cpu_seconds(const struct variant *v) {
  struct timespec used = {0};
  clockid_t clock;

  if (!clock_getcpuclockid(v->process, &clock)) clock_gettime(clock, &used);
  return used.tv_sec;
}

// A variant may also never arrive. CPU time tells that from one that is only short of a core: the
// same work can hardly take it twice as long as it took the one that waits.
static void check_patience(void) {
  FOR_VARIANTS(waiting) {
    FOR_VARIANTS(late) {
      if (waiting->state == RUNNING || late->state != RUNNING) continue;
      if (cpu_seconds(late) <= 2 * cpu_seconds(waiting) + options.patience_seconds) continue;
      disagree(late == leader ? waiting : late);
    }
  }
}

// Returns whether there was one.
static bool take_stop(void) {
  FOR_VARIANTS(v) {
    if (look_at_report(v->pid)) return on_stop(v, await_stop(v)), true;
  }
  return false;
}

void watch(void) {
  for (bool has_stopped = true;;) {
    if (take_stop()) {
      has_stopped = true;
    } else {
      collect_report();
    }
    while (progress()) continue;
    if (!ticked) continue;
    ticked = false;
    check_patience();
    end_turn_if_spinning(has_stopped);
    has_stopped = false;
  }
}
