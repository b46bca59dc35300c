// SPDX-License-Identifier: MIT
#include "threads.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "arguments.h"
#include "patch.h"
#include "relaxed.h"
#include "signals.h"
#include "tracing.h"
#include "waiting.h"

// As the C libraries make a thread.
#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define OPTIONAL_FLAGS \
  (CLONE_SYSVSEM | CLONE_DETACHED | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)
#define STACK_BYTES (256 << 10)
#define CALLS_IN_A_TURN 16
#define TICK_MICROSECONDS 5000
#define MOST_TICKS_BETWEEN_PROBES 64

extern char __start_per_thread[], __stop_per_thread[];
#define STATE_BYTES ((size_t)(__stop_per_thread - __start_per_thread))

struct thread {
  // They form a ring.
  struct thread *next;
  // Its leader, while that sleeps in a call. Otherwise 0, and it only waits for its turn.
  pid_t sleeper;
  ucontext_t context;
  // The variables that are PER_THREAD, and then the monitor's stack.
  char saved[];
};

// NULL until there are threads.
static struct thread *current;
// It has ended, but its stack was still in use.
static struct thread *finished;
static unsigned calls_in_turn, quiet_ticks;
// In each variant, the word that the first thread's end clears.
static uint64_t words_to_clear[MAX_VARIANTS];
static bool has_first_ended;

bool has_threads(void) { return current; }

// The others' memory is left, for this code may be running on the stack of any.
void forget_threads(void) {
  current = finished = NULL;
  memset(words_to_clear, 0, sizeof words_to_clear);
  has_first_ended = false;
  forget_other_reports();
}

void note_words_to_clear(int index) {
  FOR_VARIANTS(v) words_to_clear[v->index] = *argument(&v->regs, index);
}

bool first_thread_takes(int signal) {
  return !has_first_ended && !(status_of(leader->process, "SigBlk: %lx") >> (signal - 1) & 1);
}

static struct thread *new_thread(void) {
  struct thread *thread = malloc(sizeof *thread + STATE_BYTES + STACK_BYTES);

  if (!thread) broken("out of memory");
  memset(thread, 0, sizeof *thread + STATE_BYTES);
  return thread->next = thread;
}

// The current one comes last, if it is still in the ring.
static struct thread *next_ready(void) {
  struct thread *first = current->next, *each = first;

  do {
    if (!each->sleeper || look_at_report(each->sleeper)) return each;
  } while ((each = each->next) != first);
  return NULL;
}

// Returns when it is this thread's turn again.
static void end_turn(void) {
  struct thread *before = current, *next;

  collect_reports_so_far();
  while (!(next = next_ready())) collect_report();
  calls_in_turn = quiet_ticks = 0;
  if (next == before) return;
  memcpy(before->saved, __start_per_thread, STATE_BYTES);
  memcpy(__start_per_thread, next->saved, STATE_BYTES);
  current = next;
  must(swapcontext(&before->context, &next->context), "swapcontext");
}

// In /proc/PID/stat, the state follows the name, which may hold any character.
static bool is_asleep(pid_t thread) {
  const int file = open(text("/proc/%1$d/task/%1$d/stat", thread), O_RDONLY | O_CLOEXEC);
  char line[64] = "";

  if (file < 0) return false;
  const bool has_line = read(file, line, sizeof line - 1) > 0;
  const char *name_end = strrchr(line, ')');

  close(file);
  return has_line && name_end && name_end[2] == 'S';
}

// Not sooner: another thread could change an argument that was compared, and is not yet copied.
void let_others_run_while_asleep(void) {
  while (current && (collect_reports_so_far(), !look_at_report(leader->pid))) {
    if (!is_asleep(leader->pid)) {
      sched_yield();
      continue;
    }
    current->sleeper = leader->pid;
    end_turn();
    current->sleeper = 0;
  }
}

void end_turn_if_long(void) {
  const bool yields = leader->regs.orig_rax == SYS_sched_yield;

  if (current && (yields || ++calls_in_turn == CALLS_IN_A_TURN)) end_turn();
}

// A probe takes a hundred traps, so a thread that merely computes gets ever fewer.
void end_turn_if_spinning(bool has_stopped) {
  quiet_ticks = has_stopped ? 0 : quiet_ticks + 1;
  const bool is_due = __builtin_popcount(quiet_ticks) == 1 ||
                      (quiet_ticks && quiet_ticks % MOST_TICKS_BETWEEN_PROBES == 0);

  if (!current || !is_due) return;
  collect_reports_so_far();
  if (next_ready() == current || !catch_spinning()) return;
  end_turn();
  FOR_VARIANTS(v) carry_on(v, 0);
}

static void start_thread(void) {
  FOR_VARIANTS(v) resume(v, 0);
  watch();
}

static void add_thread(const struct variant *children) {
  struct thread *thread = new_thread(), *last;

  if (!current) {
    current = new_thread();
    stop_relaying();
    unpatch_calls();
    tick_every(TICK_MICROSECONDS);
  }
  memcpy(thread->saved + ((char *)variants - __start_per_thread), children, sizeof variants);
  must(getcontext(&thread->context), "getcontext");
  thread->context.uc_stack = (stack_t){thread->saved + STATE_BYTES, 0, STACK_BYTES};
  makecontext(&thread->context, start_thread, 0);
  for (last = current; last->next != current;) last = last->next;
  thread->next = current, last->next = thread;
}

void on_new_thread(void) {
  static const struct call places = {.name = "clone",
                                     .arguments = {[2] = {BLOCK}, [3] = {BLOCK}, [4] = {BLOCK}}};
  const uint64_t flags = given(0);
  struct variant children[MAX_VARIANTS];

  if ((flags & ~OPTIONAL_FLAGS) != THREAD_FLAGS) refuse("a thread with the flags %#lx", flags);
  compare_arguments(&places);
  for (int i = 1; i < 4; i++) refuse_shared(given(i));
  FOR_VARIANTS(v) {
    struct variant *child = memcpy(&children[v->index], v, sizeof *v);
    const struct user_regs_struct *r = &v->regs;
    const long thread = call_in(v, SYS_clone, flags, r->rsi, r->rdx, r->r10, r->r8);

    if (v == leader && is_error(thread)) return finish(thread);
    child->pid = succeeded(thread, SYS_clone), child->entered = false;
    child->regs.rax = 0, child->regs.rsp = r->rsi;
    if (flags & CLONE_SETTLS) child->regs.fs_base = r->r8;
    await_stop(child);
    // Every variant knows a thread by the leader's number.
    if (flags & CLONE_PARENT_SETTID) poke(v, r->rdx, &children[0].pid, sizeof(pid_t));
  }
  add_thread(children);
  finish(children[0].pid);
}

void on_set_tid_address(void) {
  if (leader->pid != leader->process) refuse("set_tid_address in a thread but the first");
  note_words_to_clear(0);
  finish(leader->pid);
}

// Without the first thread, /proc would show no files of the process. So that one stays stopped.
static void end_thread(struct variant *v) {
  if (v->pid == v->process) {
    has_first_ended = true;
    poke(v, words_to_clear[v->index], &(pid_t){0}, sizeof(pid_t));
    if (v == leader) call_in(v, SYS_futex, words_to_clear[0], FUTEX_WAKE, 1);
    return;
  }
  begin_call(v, (const uint64_t[7]){SYS_exit, given(0)});
  // The kernel clears the thread's word before it reports the end.
  for (int status = W_STOPCODE(0); WIFSTOPPED(status); status = await_report(v)) {
    trace(v, PTRACE_CONT, 0, 0);
  }
}

void on_exit_call(void) {
  struct thread *before = current;

  if (!current || current->next == current) {
    call_in(leader, SYS_exit_group, given(0));
    broken("the leader outlived exit");
  }
  FOR_VARIANTS(v) end_thread(v);
  raise_put_off();
  while (before->next != current) before = before->next;
  before->next = current->next;
  free(finished);
  finished = current;
  end_turn();
}
