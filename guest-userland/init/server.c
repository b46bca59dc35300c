// SPDX-License-Identifier: MIT
#include "server.h"

#include <pinfold/region.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#include "channel.h"
#include "children.h"
#include "listening.h"

// How long a server may take to listen, and the longest time between two looks.
#define PATIENCE_MS 60000
#define LONGEST_PAUSE_MS 50

// For init, and so for whatever it starts next.
static void keep_to_cores(int first, int end) {
  cpu_set_t cores;

  CPU_ZERO(&cores);
  while (first < end) CPU_SET(first++, &cores);
  must(sched_setaffinity(0, sizeof cores, &cores), "sched_setaffinity");
}

static long milliseconds(void) {
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool has_children(void) {
  return !waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT);
}

// Returns STILL_RUNNING once the server listens, and otherwise its wait status or 0.
static int await_server(pid_t server, int port) {
  const long deadline = milliseconds() + PATIENCE_MS;
  pid_t ended;

  for (int pause_ms = 1; !is_listening(port); pause_ms += pause_ms < LONGEST_PAUSE_MS) {
    const int status = supervise(0, server, pause_ms, &ended);

    if (status != STILL_RUNNING) return status;
    if (!has_children() || milliseconds() > deadline) return 0;
  }
  return STILL_RUNNING;
}

int serve(const struct settings *settings, int cores, pid_t *ended) {
  const int border = cores - settings->client_cores;

  keep_to_cores(0, border);
  const pid_t server =
      start("/program", settings->arguments, settings->environment, settings->input);
  keep_to_cores(border, cores);
  int status = await_server(server, settings->port);
  *ended = server;

  if (status != STILL_RUNNING) {
    channel_print(FRAME_CULPRIT, "unready");
  } else {
    pinfold_region_begin("load");
    const pid_t client = start(settings->client_file, settings->client_arguments,
                               settings->client_environment, "/dev/null");
    status = supervise(client, server, -1, ended);
    pinfold_region_end("load");
    if (status > 0) channel_print(FRAME_CULPRIT, *ended == server ? "server" : "client");
  }
  keep_to_cores(0, cores);
  return status;
}
