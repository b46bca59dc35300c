// SPDX-License-Identifier: MIT
#include "findings.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "files.h"

// Bad page, oops, warning and soft lockup: see the kernel's tainted-kernels.rst.
#define TAINT_COMPLAINTS (1 << 5 | 1 << 7 | 1 << 9 | 1 << 14)
// A process may be stuck in a driver, where no signal reaches it.
#define PATIENCE_MS 2000

// guest-kernel/src/kernel/incidents.c makes this file. The user's own kernel may lack it.
static int incidents;

void open_findings(void) { incidents = open("/proc/incidents", O_RDONLY | O_CLOEXEC); }

// An idle core holds on to the address space that it ran last, until another one comes.
static void visit_every_core(void) {
  cpu_set_t all, one;

  must(sched_getaffinity(0, sizeof all, &all), "sched_getaffinity");
  for (int core = 0, left = CPU_COUNT(&all); left; core++) {
    if (!CPU_ISSET(core, &all)) continue;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    must(sched_setaffinity(0, sizeof one, &one), "sched_setaffinity");
    left--;
  }
}

void end_all_processes(void) {
  kill(-1, SIGKILL);
  for (int ended, waited_ms = 0; waited_ms < PATIENCE_MS;) {
    if ((ended = waitpid(-1, NULL, WNOHANG | __WALL)) < 0) break;
    if (ended) continue;
    usleep(1000);
    waited_ms++;
  }
  visit_every_core();
  // Some of that work is left to the kernel's threads.
  usleep(1000);
}

static void forward_file(enum frame kind, int file) {
  char text[4096];

  for (ssize_t length; (length = read(file, text, sizeof text)) > 0;) {
    channel_send(kind, text, length);
  }
}

void send_findings(void) {
  forward_file(FRAME_PRIVATE, open("/pinfold/private", O_RDONLY));
  forward_file(FRAME_MONITOR, open("/pinfold/monitor.log", O_RDONLY));
  forward_file(FRAME_INCIDENTS, incidents);
  channel_print(FRAME_OUT_OF_MEMORY, "%ld", read_number("/proc/vmstat", "oom_kill ", 0));
  channel_print(FRAME_FEWEST_DOMAINS, "%ld",
                read_number("/sys/module/shreds/parameters/fewest_domains", "", 0));
}

bool kernel_complained(void) {
  // Lockdep switches itself off after its first report.
  if (!read_number("/proc/lockdep_stats", " debug_locks:", 1)) return true;
  // The taint is second best: some complaints leave none, and root can set it.
  return incidents < 0 && read_number("/proc/sys/kernel/tainted", "", 0) & TAINT_COMPLAINTS;
}
