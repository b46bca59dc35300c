// SPDX-License-Identifier: MIT
// Process 1: loads the modules, runs /program, reports how it ended, and powers off.
#include <pinfold/region.h>
#include <time.h>
#include <unistd.h>

#include "channel.h"
#include "children.h"
#include "deadlock.h"
#include "findings.h"
#include "kept.h"
#include "modules.h"
#include "server.h"
#include "settings.h"
#include "system.h"

#define SETTLE_NS 100000000

// Lets the boot's deferred work finish, and starts the program at a known phase of the tick.
static void settle(long phase_ns) {
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  long until = (now.tv_nsec / SETTLE_NS + 2) * SETTLE_NS + phase_ns;
  now = (struct timespec){now.tv_sec + until / 1000000000, until % 1000000000};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &now, NULL);
}

static int run(const struct settings *settings, int cores, pid_t *program) {
  pid_t ended;

  if (*settings->client_arguments) return serve(settings, cores, program);
  *program = start("/program", settings->arguments, settings->environment, settings->input);
  return supervise(*program, 0, -1, &ended);
}

int main(void) {
  prepare_system();
  prepare_for_children();
  open_findings();

  // As much as can be comes before this, since the points of a sweep share that part.
  const struct settings settings = read_settings();
  seed_random_numbers(settings.seed);
  for (char **module = settings.modules; *module; module += 2) load_module(module[0], module[1]);
  mount_large_files(settings.large_files);
  const int cores = sysconf(_SC_NPROCESSORS_ONLN);
  channel_print(FRAME_STARTED, "%d", cores);
  schedule_deadlock_check();
  settle(settings.phase_ns);

  pid_t program;
  pinfold_mark_named(PINFOLD_MARK_PROGRAM_BEGIN, "");
  const int status = run(&settings, cores, &program);
  pinfold_mark_named(PINFOLD_MARK_PROGRAM_END, "");

  if (status == DEADLOCKED) send_waiters();
  // What the program left running could otherwise print for ever.
  end_all_processes();
  forward_remaining_output();
  send_kept(settings.kept);
  send_findings();
  channel_print(FRAME_PROGRAM, "%d", program);
  channel_print(FRAME_ENDED, "%d %d", status, kernel_complained());
  channel_power_off();
}
