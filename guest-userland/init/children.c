// SPDX-License-Identifier: MIT
#include "children.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "deadlock.h"

#define OUTPUT_LIMIT_BYTES (1 << 20)

struct stream {
  enum frame kind;
  int pipe[2];
  size_t bytes;
};

static struct stream streams[] = {{.kind = FRAME_STDOUT}, {.kind = FRAME_STDERR}};
static int signals;

static int open_signals(void) {
  sigset_t wanted;

  sigemptyset(&wanted);
  sigaddset(&wanted, SIGCHLD);
  sigaddset(&wanted, SIGALRM);
  sigprocmask(SIG_BLOCK, &wanted, NULL);
  return must(signalfd(-1, &wanted, SFD_CLOEXEC), "signalfd");
}

void prepare_for_children(void) {
  for (int i = 0; i < 2; i++) {
    must(pipe2(streams[i].pipe, O_CLOEXEC), "pipe");
    must(fcntl(streams[i].pipe[0], F_SETFL, O_NONBLOCK), "fcntl");
    // A program that has given up root can then still open /dev/stdout.
    must(fchmod(streams[i].pipe[1], 0622), "fchmod");
  }
  signals = open_signals();
}

pid_t start(const char *file, char **arguments, char **environment, const char *input) {
  pid_t child = must(fork(), "fork");
  sigset_t none;

  if (child) return child;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setsid();
  dup2(must(open(input, O_RDONLY | O_CLOEXEC | O_LARGEFILE), input), STDIN_FILENO);
  dup2(streams[0].pipe[1], STDOUT_FILENO);
  dup2(streams[1].pipe[1], STDERR_FILENO);
  return must(execve(file, arguments, environment), "the program cannot be executed");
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

int supervise(pid_t program, pid_t server, int timeout_ms, pid_t *ended) {
  struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                             {.fd = streams[0].pipe[0], .events = POLLIN},
                             {.fd = streams[1].pipe[0], .events = POLLIN}};

  do {
    struct signalfd_siginfo signal = {0};
    int status;

    must(poll(watched, 3, timeout_ms), "poll");
    if (watched[0].revents && read(signals, &signal, sizeof signal) > 0) {
      while ((*ended = waitpid(-1, &status, WNOHANG)) > 0) {
        // A daemon's first process ends well, and leaves the work to its child.
        if (*ended == program || (*ended == server && status)) return status;
      }
    }
    for (int i = 0; i < 2; i++) {
      if (watched[i + 1].revents) forward(&streams[i]);
    }
    if (signal.ssi_signo == SIGALRM) {
      if (timeout_ms < 0 && is_deadlocked(watched, 3)) return DEADLOCKED;
      schedule_deadlock_check();
    }
  } while (timeout_ms < 0);
  return STILL_RUNNING;
}

void forward_remaining_output(void) {
  for (int i = 0; i < 2; i++) {
    while (forward(&streams[i])) continue;
  }
}
