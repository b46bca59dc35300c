// SPDX-License-Identifier: MIT
#include "waiting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

// The oldest first.
static struct report {
  pid_t thread;
  int status;
} *reports;
static size_t report_count, room;

static void drop(pid_t thread, size_t most) {
  size_t kept = 0;

  for (size_t i = 0; i < report_count; i++) {
    if (reports[i].thread == thread && most) {
      most--;
    } else {
      reports[kept++] = reports[i];
    }
  }
  report_count = kept;
}

// Returns as waitpid() does.
static pid_t collect(int flags) {
  int status;
  const pid_t thread = waitpid(-1, &status, __WALL | flags);

  if (thread <= 0) return thread;
  if (report_count == room && !(reports = reallocarray(reports, room += 16, sizeof *reports))) {
    broken("out of memory");
  }
  // A thread that makes execve takes the number of the first, which is gone.
  if (status >> 16 == PTRACE_EVENT_EXEC) drop(thread, SIZE_MAX);
  reports[report_count++] = (struct report){thread, status};
  return thread;
}

void collect_report(void) {
  if (collect(0) < 0 && errno != EINTR) broken("waitpid: %m");
}

void collect_reports_so_far(void) {
  while (collect(WNOHANG) > 0) continue;
}

const int *look_at_report(pid_t thread) {
  for (size_t i = 0; i < report_count; i++) {
    if (reports[i].thread == thread) return &reports[i].status;
  }
  return NULL;
}

int await_report(struct variant *v) {
  const int *found;

  for (; !(found = look_at_report(v->pid)); collect_report()) {
    found = look_at_report(v->process);
    if (found && *found >> 16 == PTRACE_EVENT_EXEC) {
      v->pid = v->process;
      break;
    }
  }
  const int status = *found;

  drop(v->pid, 1);
  return status;
}

void await_end(pid_t process) {
  for (;;) {
    const int *status = look_at_report(process);

    if (status && !WIFSTOPPED(*status)) return;
    if (status) drop(process, 1);
    if (!status && collect(0) < 0 && errno != EINTR) return;
  }
}

void forget_other_reports(void) {
  for (size_t i = report_count; i--;) {
    bool is_ours = false;

    FOR_VARIANTS(v) is_ours |= reports[i].thread == v->pid;
    if (!is_ours) memmove(&reports[i], &reports[i + 1], (--report_count - i) * sizeof *reports);
  }
}
