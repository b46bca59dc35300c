// SPDX-License-Identifier: MIT
#include "children.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agents.h"
#include "arguments.h"
#include "mappings.h"
#include "profile.h"
#include "relaxed.h"
#include "signals.h"
#include "threads.h"
#include "tracing.h"

#define FORK_FLAGS (CSIGNAL | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CLONE_PARENT_SETTID)
#define VFORK_FLAGS (CLONE_VM | CLONE_VFORK)

static void die_with_supervisor(void) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != common->supervisor) _exit(EXIT_BROKEN);
}

// Only the leader has files. Everyone's reads of the time stamp counter fault.
static _Noreturn void become_variant(int index, char **command, const sigset_t *mask, int gate) {
  char nothing;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (read(gate, &nothing, 1) != 1) _exit(EXIT_BROKEN);
  if (index) close_range(0, ~0u, 0);
  sigprocmask(SIG_SETMASK, mask, NULL);
  prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
  if (!index && options.relaxed) install_filter();
  execvp(command[0], command);
  dprintf(STDERR_FILENO, "mvee: cannot run %s: %m\n", command[0]);
  _exit(errno == ENOENT ? 127 : 126);
}

void close_programs_files(void) {
  const unsigned kept = options.log > STDERR_FILENO ? options.log : STDERR_FILENO;

  close(STDIN_FILENO), close(STDOUT_FILENO);
  close_range(STDERR_FILENO + 1, kept - 1, 0);
  close_range(kept + 1, ~0u, 0);
}

void start_program(char **command, const sigset_t *mask) {
  die_with_supervisor();
  FOR_VARIANTS(v) {
    int gate[2], status;

    must(pipe2(gate, O_CLOEXEC), "pipe");
    if (!(v->pid = must(fork(), "fork"))) become_variant(v->index, command, mask, gate[0]);
    v->process = v->pid;
    if (v == leader) common->first_leader = v->pid;
    seize(v);
    must(write(gate[1], "", 1), "write");
    close(gate[0]), close(gate[1]);
    while ((status = await_stop(v)) >> 16 != PTRACE_EVENT_EXEC) {
      trace(v, PTRACE_CONT, 0, (void *)(long)(status >> 16 ? 0 : WSTOPSIG(status)));
    }
    // To the exit of execve.
    trace(v, PTRACE_SYSCALL, 0, 0);
    await_stop(v);
    v->state = AT_CALL;
  }
  close_programs_files();
  handle_own_signals();
  deal_out_cores();
  lay_out();
}

// The program waits through the leader. The followers' children would stay zombies.
static void reap_followers_children(void) {
  FOR_FOLLOWERS(v) {
    while (call_in(v, SYS_wait4, -1, 0, WNOHANG | __WALL) > 0) continue;
  }
}

void on_wait(void) {
  const long result = leader_calls();

  reap_followers_children();
  finish(result);
}

// Between two monitors, a child sleeps in the gadget with every signal blocked. No tracer's end
// would kill it then, so its parent's must.
static void release(struct variant *child) {
  struct user_regs_struct regs = child->regs;

  // Where Yama restricts ptrace, this lets in the supervisor's descendants.
  call_in(child, SYS_prctl, PR_SET_PTRACER, common->supervisor);
  call_in(child, SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  regs.rip = child->base + GADGET_AT, regs.rax = SYS_pause, regs.orig_rax = -1;
  trace(child, PTRACE_SETREGS, 0, &regs);
  trace(child, PTRACE_DETACH, 0, 0);
}

static _Noreturn void adopt(uint64_t mask, const int gate[2]) {
  die_with_supervisor();
  handle_own_signals();
  forget_counts();
  forget_signals();
  FOR_VARIANTS(v) {
    if (!seize(v)) ended(v, SIGKILL);
    trace(v, PTRACE_INTERRUPT, 0, 0);
    await_stop(v);
    call_in(v, SYS_prctl, PR_SET_PDEATHSIG, 0);
  }
  close(gate[0]), close(gate[1]);
  inherit_mappings();
  inherit_agent();
  FOR_VARIANTS(v) trace(v, PTRACE_SETSIGMASK, sizeof mask, &mask);
  FOR_VARIANTS(v) resume(v, 0);
  watch();
}

// The flags are clone's, and say which of its other arguments the variants' registers hold. A vfork
// becomes a fork, so that the child can be told from its parent.
static void fork_variants(uint64_t flags, bool has_stack) {
  struct variant children[MAX_VARIANTS];
  const uint64_t everything = -1;
  uint64_t mask;
  int gate[2];
  char nothing;

  reap_followers_children();
  trace(leader, PTRACE_GETSIGMASK, sizeof mask, &mask);
  FOR_VARIANTS(v) {
    struct variant *child = memcpy(&children[v->index], v, sizeof *v);
    const uint64_t parent_tid = v->regs.rdx, child_tid = v->regs.r10;
    const long pid = call_in(v, SYS_clone, flags & FORK_FLAGS, 0, parent_tid, child_tid);

    if (v == leader && is_error(pid)) return finish(pid);
    child->pid = child->process = succeeded(pid, SYS_clone);
    child->entered = false;
    child->regs.rax = 0;
    if (has_stack) child->regs.rsp = v->regs.rsi;
    await_stop(child);
    trace(child, PTRACE_SETSIGMASK, sizeof everything, &everything);
    // Every variant knows a process by the leader's number.
    if (flags & CLONE_PARENT_SETTID) poke(v, parent_tid, &children[0].pid, 4);
    if (flags & CLONE_CHILD_SETTID) poke(child, child_tid, &children[0].pid, 4);
    release(child);
  }
  save_agent();
  must(pipe(gate), "pipe");
  if (!must(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0), "fork")) {
    memcpy(variants, children, sizeof variants);
    forget_threads();
    if (flags & CLONE_CHILD_CLEARTID) note_words_to_clear(3);
    adopt(mask, gate);
  }
  // Until the child is traced again, its parent must neither end nor kill it.
  close(gate[1]);
  while (read(gate[0], &nothing, 1) < 0) continue;
  close(gate[0]);
  finish(children[0].pid);
}

void on_fork(void) { fork_variants(SIGCHLD, false); }

void on_clone(void) {
  const uint64_t flags = given(0), strange = flags & ~(FORK_FLAGS | VFORK_FLAGS);

  if (flags & CLONE_THREAD) return on_new_thread();
  if ((flags & VFORK_FLAGS) == CLONE_VM) refuse("clone with CLONE_VM, but without CLONE_THREAD");
  if (strange) refuse("clone with the flags %#lx", strange);
  // A register that the flags do not call for holds anything.
  static struct call places = {.name = "clone"};

  places.arguments[2].kind = flags & CLONE_PARENT_SETTID ? BLOCK : UNUSED;
  places.arguments[3].kind = flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID) ? BLOCK : UNUSED;
  compare_arguments(&places);
  fork_variants(flags, given(1));
}

// The followers run the very file that the leader does. Its name may mean nothing to them, or by
// now another file. Their stacks are made from the leader's.
void on_execve(void) {
  refuse_shared(given(0));
  const long result = make_own_call(leader);

  if (result) return finish(result);
  FOR_FOLLOWERS(v) {
    must_in(v, SYS_execve, lend(v, text("/proc/%d/exe", leader->pid)), v->regs.rsi);
  }
  forget_threads();
  lay_out();
}
