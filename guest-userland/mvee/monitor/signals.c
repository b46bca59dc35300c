// SPDX-License-Identifier: MIT
#include "signals.h"

#include <errno.h>
#include <sys/time.h>
#include <unistd.h>

#include "heap.h"
#include "relaxed.h"
#include "threads.h"
#include "tracing.h"

#define MAX_PUT_OFF 1024

// In order of arrival. The first `raised` are pending in the leader again, as sent by us.
static struct put_off {
  siginfo_t signal;
  // In the leader, or 0 if any thread may take it.
  pid_t thread;
} put_off[MAX_PUT_OFF];
static int put_off_count, raised;
static PER_THREAD bool just_raised;
// From the return of a call to the entry of the next.
static PER_THREAD bool repeats;

bool is_fault(const siginfo_t *s) {
  const int n = s->si_signo;

  return s->si_code > 0 &&
         (n == SIGSEGV || n == SIGBUS || n == SIGFPE || n == SIGILL || n == SIGTRAP);
}

static bool is_same(const struct put_off *each, int signal) {
  return each->signal.si_signo == signal && (!each->thread || each->thread == leader->pid);
}

// Gives a signal that we raised again its first sender back.
static void recall_sender(siginfo_t *signal) {
  if ((signal->si_code != SI_TKILL && signal->si_code != SI_USER) || signal->si_pid != getpid()) {
    return;
  }
  for (int i = 0; i < raised; i++) {
    if (!is_same(&put_off[i], signal->si_signo)) continue;
    *signal = put_off[i].signal;
    for (raised--, put_off_count--; i < put_off_count; i++) put_off[i] = put_off[i + 1];
    return;
  }
}

// Linux gives a process's signal to the first thread if it can. Here that thread is mostly stopped.
static pid_t thread_for(const siginfo_t *s) {
  const int n = s->si_signo;
  const bool is_own = s->si_code == SI_TKILL || s->si_code == SI_TIMER || n == SIGPIPE ||
                      n == SIGXFSZ || n == SIGPROF || n == SIGVTALRM;

  if (!has_threads() || is_own) return leader->pid;
  return first_thread_takes(n) ? leader->process : 0;
}

void put_off_signal(struct variant *v) {
  if (v != leader) return;
  recall_sender(&v->signal);
  note_signal_due();
  // As in the kernel, only real-time signals queue up.
  for (int i = 0; v->signal.si_signo < __SIGRTMIN && i < put_off_count; i++) {
    if (!is_same(&put_off[i], v->signal.si_signo)) continue;
    if (i >= raised) return;
    for (raised--, put_off_count--; i < put_off_count; i++) put_off[i] = put_off[i + 1];
  }
  if (put_off_count == MAX_PUT_OFF) refuse("over %d signals between two system calls", MAX_PUT_OFF);
  put_off[put_off_count++] = (struct put_off){v->signal, thread_for(&v->signal)};
}

static bool is_caught(int signal) {
  return status_of(leader->pid, "SigCgt: %lx") >> (signal - 1) & 1;
}

// Without a handler no code of the program's runs, so it does not matter where the others are.
void signal_arrived(struct variant *v) {
  if (v == leader) turn_back_at_gate();
  if (v == leader && !is_caught(v->signal.si_signo)) {
    recall_sender(&v->signal);
    return carry_on(v, v->signal.si_signo);
  }
  put_off_signal(v);
  carry_on(v, 0);
}

// The call then ends early if it would block, and no wake-up is lost.
void raise_put_off(void) {
  for (; raised < put_off_count; raised++) {
    const struct put_off *each = &put_off[raised];

    each->thread ? tgkill(leader->process, each->thread, each->signal.si_signo)
                 : kill(leader->process, each->signal.si_signo);
    just_raised = true;
  }
}

void forget_signals(void) { put_off_count = raised = 0; }

// Brings a follower to the stop at which the kernel delivers this signal.
static void stop_at_signal(struct variant *v, int signal, const uint64_t *mask) {
  // The handler must run under the call's mask, and its return restore the usual one.
  if (mask) {
    poke(v, v->base + SCRATCH_AT, mask, sizeof *mask);
    begin_call(v, (const uint64_t[7]){SYS_rt_sigsuspend, v->base + SCRATCH_AT, sizeof *mask});
  }
  tgkill(v->process, v->pid, signal);
  if (mask) finish_call(v);
  for (int taken; (taken = next_signal(v)) != signal;) {
    if (!taken) diverge("variant %d blocks signal %d, and the leader does not", v->index, signal);
  }
}

// A fault in the heap may have a drift.
static void *own_address(const struct variant *v, void *leaders) {
  return v->state == AT_FAULT ? v->signal.si_addr : (void *)counterpart(v, (uint64_t)leaders);
}

static void deliver(struct variant *v, siginfo_t signal) {
  if (is_fault(&signal)) signal.si_addr = own_address(v, signal.si_addr);
  if (signal.si_code == SI_TIMER) signal.si_ptr = (void *)own_data(v, (uint64_t)signal.si_ptr);
  trace(v, PTRACE_SETSIGINFO, 0, &signal);
  resume(v, signal.si_signo);
}

bool signal_may_be_due(long result, bool may_unblock) {
  return may_unblock || just_raised || raised < put_off_count || is_interrupted(result) ||
         result == -EPIPE;
}

bool take_repeat(void) {
  const bool repeated = repeats;

  repeats = false;
  return repeated;
}

// Hands those for the first thread on to it.
static int next_own_signal(void) {
  for (int signal; (signal = next_signal(leader)); raise_put_off()) {
    recall_sender(&leader->signal);
    const pid_t thread = thread_for(&leader->signal);

    if (!thread || thread == leader->pid || !is_caught(signal)) return signal;
    put_off_signal(leader);
  }
  return 0;
}

void return_from_call(bool may_unblock, uint64_t mask) {
  raise_put_off();
  const long result = leader->regs.rax;
  const bool interrupted = is_interrupted(result);
  const int signal = signal_may_be_due(result, may_unblock) ? next_own_signal() : 0;
  const bool caught = signal && is_caught(signal);
  // It is read before the leader's handler can change it.
  uint64_t blocked;
  const bool has_mask =
      caught && interrupted && mask && peek(leader, mask, &blocked, sizeof blocked);

  just_raised = false;
  FOR_VARIANTS(v) {
    if (caught) {
      // The kernel decides from these registers whether to restart the call.
      if (v != leader) stop_at_signal(v, signal, has_mask ? &blocked : NULL);
      deliver(v, leader->signal);
      continue;
    }
    // Only under a tracer does a signal without a handler interrupt a call. Another thread may have
    // taken it by now.
    if ((is_restart(result) || (interrupted && (signal || has_threads()))) &&
        (long)v->regs.orig_rax >= 0) {
      v->regs.rax = result == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : v->regs.orig_rax;
      v->regs.rip -= SYSCALL_BYTES;
      repeats = true;
    }
    v->regs.orig_rax = -1;
    resume(v, v == leader ? signal : 0);
  }
}

void raise_fault(int signal, int code, uint64_t address) {
  const siginfo_t info = {.si_signo = signal, .si_code = code, .si_addr = (void *)address};
  const bool caught = is_caught(signal);

  // Each is still in the stop of its own fault, whose signal a tracer may change.
  FOR_VARIANTS(v) {
    if (v == leader || caught) deliver(v, info);
  }
  if (caught) return;
  await_stop(leader);
  refuse("signal %d of a fault is blocked or ignored", signal);
}

volatile sig_atomic_t ticked;
sigjmp_buf *on_own_fault;
int own_fault_code;
uint64_t own_fault_address;

static void own_signal(int signal, siginfo_t *info, void *context) {
  if (signal == SIGALRM) {
    ticked = true;
  } else if (on_own_fault && is_fault(info)) {
    own_fault_code = info->si_code;
    own_fault_address = (uint64_t)info->si_addr;
    siglongjmp(*on_own_fault, signal);
  } else if (is_fault(info)) {
    broken("the monitor took signal %d at %p", signal, info->si_addr);
  }
}

// They have a stack of their own, since a variant's instruction runs with the variant's rsp.
void handle_own_signals(void) {
  static const int own[] = {SIGALRM, SIGSEGV, SIGBUS, SIGFPE};
  static char stack[1 << 16];
  const struct sigaction action = {.sa_sigaction = own_signal,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  sigset_t unblocked;

  must(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL), "sigaltstack");
  sigemptyset(&unblocked);
  for (size_t i = 0; i < COUNT(own); i++) {
    sigaction(own[i], &action, NULL);
    sigaddset(&unblocked, own[i]);
  }
  sigprocmask(SIG_UNBLOCK, &unblocked, NULL);
  tick_every(1000000);
}

void tick_every(long microseconds) {
  const struct timeval period = {microseconds / 1000000, microseconds % 1000000};

  must(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL), "setitimer");
}
