// SPDX-License-Identifier: MIT
// How a monitor ends.
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mappings.h"
#include "profile.h"
#include "tracing.h"
#include "waiting.h"

static void kill_variants(void) {
  FOR_VARIANTS(v) {
    if (v->process) kill(v->process, SIGKILL);
  }
  // A parent hears of its child's end only once the tracer has.
  FOR_VARIANTS(v) {
    if (v->process) await_end(v->process);
  }
}

// SIGKILL can take the leader out of a stop at any time, and its files in /proc with it. What fails
// then is no fault of the monitor's.
static void end_if_leader_was_killed(void) {
  if (!leader->pid || leader->state == RUNNING) return;
  errno = 0;
  ptrace(PTRACE_PEEKUSER, leader->pid, 0, 0);
  if (errno != ESRCH) return;
  leader->state = RUNNING;
  await_stop(leader);
}

// To exit now would let the supervisor kill the other monitor before it has said why.
void heed_others(void) {
  while (__atomic_load_n(&common->stopped, __ATOMIC_RELAXED)) pause();
}

// The supervisor sees `stopped` and exits. That kills the other monitors, and so their variants.
static _Noreturn void stop(int status, const char *why, const char *format, va_list arguments) {
  char message[1024];

  vsnprintf(message, sizeof message, format, arguments);
  if (status == EXIT_BROKEN) end_if_leader_was_killed();
  if (__sync_bool_compare_and_swap(&common->stopped, 0, status)) {
    dprintf(STDERR_FILENO, "mvee: %s: %s\n", why, message);
    if (options.log > STDERR_FILENO) dprintf(options.log, "mvee: %s: %s\n", why, message);
  } else if (getpid() != common->supervisor) {
    heed_others();
  }
  kill_variants();
  write_profile();
  _exit(status);
}

#define STOPS(name, status, why)          \
  void name(const char *format, ...) {    \
    va_list arguments;                    \
                                          \
    va_start(arguments, format);          \
    stop(status, why, format, arguments); \
  }

STOPS(diverge, EXIT_DIVERGED, "divergence")
STOPS(refuse, EXIT_REFUSED, "refused")
STOPS(broken, EXIT_BROKEN, "error")

// Only the leader takes signals from outside, so only it may die alone.
void ended(struct variant *v, int status) {
  const pid_t process = v->process;

  if (v->pid == process) v->process = 0;
  v->pid = 0;
  if (v->index) diverge("variant %d was killed (%s)", v->index, strsignal(WTERMSIG(status)));
  if (process == common->first_leader) common->first_status = status;
  kill_variants();
  abandon_lock();
  write_profile();
  _exit(0);
}

long must(long result, const char *what) {
  if (result == -1) broken("%s: %m", what);
  return result;
}

// The same as flags of 0 once the kernel has its seed. A guest would spend seconds to get one.
uint64_t random_word(void) {
  uint64_t word;

  must(getrandom(&word, sizeof word, GRND_INSECURE), "getrandom");
  return word;
}
