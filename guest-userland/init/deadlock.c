// SPDX-License-Identifier: MIT
#include "deadlock.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"
#include "files.h"

// In guest time, which passes at once while all cores sleep. A run that computes is over by then.
#define FIRST_CHECK_SECONDS 10
#define LONGEST_WAIT_SECONDS (1 << 24)

// The timers that the kernel sets again and again, and that never wake a program. One that is
// missing here costs a deadlock its timeout, but can never end a healthy run.
static const char *const housekeeping[] = {
    "check_lifetime",    "crng_reseed",
    "dl_task_timer",     "khugepaged",
    "kcompactd",         "mix_interrupt_randomness",
    "sched_clock_poll",  "serial8250_backup_timeout",
    "tick_nohz_handler", "wakeup_dirtytime_writeback",
};

static bool is_housekeeping(const char *function) {
  for (size_t i = 0; i < sizeof housekeeping / sizeof *housekeeping; i++) {
    if (!strcmp(function, housekeeping[i])) return true;
  }
  return false;
}

// guest-kernel/src/kernel/time/wakeups.c makes this list.
static bool nothing_can_wake(void) {
  FILE *wakeups = fopen("/proc/wakeups", "r");
  char function[256];
  bool nothing = true;

  if (!wakeups) return false;
  while (nothing && fscanf(wakeups, "%255s", function) == 1) nothing = is_housekeeping(function);
  fclose(wakeups);
  return nothing;
}

void schedule_deadlock_check(void) {
  static unsigned seconds = FIRST_CHECK_SECONDS;

  alarm(seconds);
  if (seconds < LONGEST_WAIT_SECONDS) seconds *= 2;
}

bool is_deadlocked(struct pollfd *watched, int count) {
  // Somebody at a debugger or a terminal can still act, and wants to see the guest as it hangs.
  if (read_number("/pinfold/attended", "", 0) || !nothing_can_wake()) return false;
  // The list cannot show an interrupt that is on its way.
  return !poll(watched, count, 1000) && nothing_can_wake() && !poll(watched, count, 0);
}

static char *read_about(const char *thread, const char *file, char *text, size_t room) {
  char path[64];

  snprintf(path, sizeof path, "%s/%s", thread, file);
  return read_text(path, text, room);
}

void send_waiters(void) {
  glob_t threads;

  if (glob("/proc/[0-9]*/task/*", 0, NULL, &threads)) return;
  for (char **thread = threads.gl_pathv; *thread; thread++) {
    const int id = atoi(strrchr(*thread, '/') + 1);
    char sizes[2], name[32], place[128];

    // A kernel thread and a zombie have no memory.
    if (id == getpid() || !atoi(read_about(*thread, "statm", sizes, sizeof sizes))) continue;
    read_about(*thread, "comm", name, sizeof name);
    channel_print(FRAME_WAITER, "%d %s %.*s\n", id,
                  read_about(*thread, "wchan", place, sizeof place), (int)strcspn(name, "\n"),
                  name);
  }
}
