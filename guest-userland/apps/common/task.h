// SPDX-License-Identifier: MIT
// Runs a task of one of the Shreds paper's applications: timed, and then twice under the probe.
#ifndef TASK_H
#define TASK_H

#include <sys/types.h>

#include "files.h"
#include "workload.h"

extern long build, probes;
extern const char *const build_names[];
#define TASK_OPTIONS                                                    \
  {"build", &build, 0, 0, "baseline needs --policy none", build_names}, \
      {"probes", &probes, 0, 1, "0 only times it: no search, and no memory figure"}

// Takes the standard output of the application that was started last.
#define OUTPUT "/tmp/output"

// The scanner will search for each whole piece of PIECE_BYTES.
void add_secret(const void *secret, size_t bytes);

// Starts the chosen build of arguments[0], and the region "task". `input` is a descriptor or -1.
pid_t start_application(char **arguments, int input);
void stop_clock(void);
// Requires the exit status 0.
void await_success(pid_t process);
// All three.
void run_application(char **arguments);
// Starts the other end of a connection, which has no probe. arguments[0] is its path.
pid_t start_peer(char **arguments, int input);

// `task` checks what the application made, and describes it. That must be the same each time.
void run_task(void (*task)(FILE *description));
// For a wrong secret: the application must print `message` and fail, without a crash. Not timed.
void require_refusal(char **arguments, const char *message);

#endif
