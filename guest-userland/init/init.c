// SPDX-License-Identifier: MIT
// Process 1: loads the modules, runs /program, reports how it ended, and powers off.
#include <fcntl.h>
#include <pinfold/region.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "channel.h"
#include "deadlock.h"
#include "files.h"
#include "findings.h"
#include "modules.h"
#include "settings.h"
#include "system.h"

#define OUTPUT_LIMIT_BYTES (1 << 20)
#define SETTLE_NS 100000000
// In place of a wait status.
#define DEADLOCKED (-1)

struct stream {
  enum frame kind;
  int pipe[2];
  size_t bytes;
};

// Lets the boot's deferred work finish, and starts the program at a known phase of the tick.
static void settle(long phase_ns) {
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  long until = (now.tv_nsec / SETTLE_NS + 2) * SETTLE_NS + phase_ns;
  now = (struct timespec){now.tv_sec + until / 1000000000, until % 1000000000};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &now, NULL);
}

static pid_t start_program(char **arguments, char **environment, const struct stream *streams) {
  pid_t child = must(fork(), "fork");
  sigset_t none;

  if (child) return child;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setsid();
  dup2(must(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null"), STDIN_FILENO);
  dup2(streams[0].pipe[1], STDOUT_FILENO);
  dup2(streams[1].pipe[1], STDERR_FILENO);
  return must(execve("/program", arguments, environment), "the program cannot be executed");
}

// Returns false if there was nothing to read.
static bool forward(struct stream *stream) {
  char buffer[4096];
  ssize_t length = read(stream->pipe[0], buffer, sizeof buffer);

  if (length <= 0) return false;
  if (stream->bytes > OUTPUT_LIMIT_BYTES) return true;

  size_t room = OUTPUT_LIMIT_BYTES - stream->bytes;
  channel_send(stream->kind, buffer, (size_t)length < room ? (size_t)length : room);
  stream->bytes += length;
  if (stream->bytes > OUTPUT_LIMIT_BYTES) channel_send(FRAME_TRUNCATED, "", 0);
  return true;
}

// Returns the program's wait status, or DEADLOCKED.
static int supervise(pid_t program, int signals, struct stream *streams) {
  struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                             {.fd = streams[0].pipe[0], .events = POLLIN},
                             {.fd = streams[1].pipe[0], .events = POLLIN}};

  for (;;) {
    struct signalfd_siginfo signal = {0};
    int status;

    must(poll(watched, 3, -1), "poll");
    if (watched[0].revents && read(signals, &signal, sizeof signal) > 0) {
      for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == program) return status;
      }
    }
    for (int i = 0; i < 2; i++) {
      if (watched[i + 1].revents) forward(&streams[i]);
    }
    if (signal.ssi_signo == SIGALRM) {
      if (is_deadlocked(watched, 3)) return DEADLOCKED;
      schedule_deadlock_check();
    }
  }
}

static int open_signals(void) {
  sigset_t wanted;

  sigemptyset(&wanted);
  sigaddset(&wanted, SIGCHLD);
  sigaddset(&wanted, SIGALRM);
  sigprocmask(SIG_BLOCK, &wanted, NULL);
  return must(signalfd(-1, &wanted, SFD_CLOEXEC), "signalfd");
}

int main(void) {
  struct stream streams[] = {{.kind = FRAME_STDOUT}, {.kind = FRAME_STDERR}};

  prepare_system();
  for (int i = 0; i < 2; i++) {
    must(pipe2(streams[i].pipe, O_CLOEXEC), "pipe");
    must(fcntl(streams[i].pipe[0], F_SETFL, O_NONBLOCK), "fcntl");
    // A program that has given up root can then still open /dev/stdout.
    must(fchmod(streams[i].pipe[1], 0622), "fchmod");
  }
  const int signals = open_signals();
  open_findings();

  // As much as can be comes before this, since the points of a sweep share that part.
  const struct settings settings = read_settings();
  seed_random_numbers(settings.seed);
  for (char **module = settings.modules; *module; module += 2) load_module(module[0], module[1]);
  channel_print(FRAME_STARTED, "%ld", sysconf(_SC_NPROCESSORS_ONLN));
  schedule_deadlock_check();
  settle(settings.phase_ns);

  pinfold_mark_named(PINFOLD_MARK_PROGRAM_BEGIN, "");
  const pid_t program = start_program(settings.arguments, settings.environment, streams);
  const int status = supervise(program, signals, streams);
  pinfold_mark_named(PINFOLD_MARK_PROGRAM_END, "");

  if (status == DEADLOCKED) send_waiters();
  // What the program left running could otherwise print for ever.
  end_all_processes();
  for (int i = 0; i < 2; i++) {
    while (forward(&streams[i])) continue;
  }
  send_findings();
  channel_print(FRAME_PROGRAM, "%d", program);
  channel_print(FRAME_ENDED, "%d %d", status, kernel_complained());
  channel_power_off();
}
