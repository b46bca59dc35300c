// SPDX-License-Identifier: MIT
// Process 1: loads the modules, runs /program, reports how it ended, and powers off.
// /pinfold holds its settings, each file a list of strings that end in NUL.
#include <fcntl.h>
#include <net/if.h>
#include <pinfold/region.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "channel.h"
#include "modules.h"

#ifdef __arm__
#define SERIAL "/dev/ttyAMA"
#else
#define SERIAL "/dev/ttyS"
#endif

#define OUTPUT_LIMIT_BYTES (1 << 20)
#define SETTLE_NS 100000000

// Bad page, oops, warning and soft lockup: see the kernel's tainted-kernels.rst.
#define TAINT_COMPLAINTS (1 << 5 | 1 << 7 | 1 << 9 | 1 << 14)

struct stream {
  enum frame kind;
  int pipe[2];
  size_t bytes;
};

static char **read_strings(const char *path) {
  FILE *file = fdopen(must(open(path, O_RDONLY), path), "r");
  char **strings = NULL;
  size_t count = 0, room = 0;

  for (;; count++) {
    strings = reallocarray(strings, count + 1, sizeof *strings);
    strings[count] = NULL;
    if (getdelim(&strings[count], &room, '\0', file) < 0) break;
  }
  strings[count] = NULL;
  fclose(file);
  return strings;
}

// Most kernels here have no network.
static void raise_loopback(void) {
  const int any = socket(AF_INET, SOCK_DGRAM, 0);

  if (any < 0) return;
  must(ioctl(any, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}), "lo");
  close(any);
}

static void prepare_system(void) {
  // The program gets no way to write to the kernel's log or to the host.
  static const char *const private_devices[] = {"/dev/console", "/dev/kmsg", SERIAL "0",
                                                SERIAL "1"};

  must(mount("dev", "/dev", "devtmpfs", 0, NULL), "mount /dev");
  channel_open(SERIAL "1");
  for (size_t i = 0; i < sizeof private_devices / sizeof *private_devices; i++) {
    must(unlink(private_devices[i]), private_devices[i]);
  }
  must(mount("proc", "/proc", "proc", 0, NULL), "mount /proc");
  must(mount("sys", "/sys", "sysfs", 0, NULL), "mount /sys");
  must(mount("tmp", "/tmp", "tmpfs", 0, NULL), "mount /tmp");
  raise_loopback();
}

// Lets the boot's deferred work finish, and starts every run at the same phase of the tick.
static void settle(void) {
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  long until = (now.tv_nsec / SETTLE_NS + 2) * SETTLE_NS;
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

static int supervise(pid_t program, int deaths, struct stream *streams) {
  struct pollfd watched[] = {{.fd = deaths, .events = POLLIN},
                             {.fd = streams[0].pipe[0], .events = POLLIN},
                             {.fd = streams[1].pipe[0], .events = POLLIN}};

  for (;;) {
    struct signalfd_siginfo death;
    int status;

    must(poll(watched, 3, -1), "poll");
    if (watched[0].revents && read(deaths, &death, sizeof death) > 0) {
      for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == program) return status;
      }
    }
    for (int i = 0; i < 2; i++) {
      if (watched[i + 1].revents) forward(&streams[i]);
    }
  }
}

static void forward_file(enum frame kind, const char *path) {
  const int file = open(path, O_RDONLY);
  char text[4096];

  for (ssize_t length; (length = read(file, text, sizeof text)) > 0;)
    channel_send(kind, text, length);
}

// The number after `label` at the start of a line, or `absent`.
static long read_number(const char *path, const char *label, long absent) {
  FILE *file = fopen(path, "r");
  char line[256];

  while (file && fgets(line, sizeof line, file)) {
    if (!strncmp(line, label, strlen(label))) return atol(line + strlen(label));
  }
  return absent;
}

// Lockdep does not taint the kernel. It switches itself off after its first report.
static bool kernel_complained(void) {
  return (read_number("/proc/sys/kernel/tainted", "", 0) & TAINT_COMPLAINTS) ||
         !read_number("/proc/lockdep_stats", " debug_locks:", 1);
}

int main(void) {
  struct stream streams[] = {{.kind = FRAME_STDOUT}, {.kind = FRAME_STDERR}};
  sigset_t child_ended;

  prepare_system();
  // Pairs of a module's file and its parameters.
  for (char **module = read_strings("/pinfold/modules"); *module; module += 2) {
    load_module(module[0], module[1]);
  }
  char **arguments = read_strings("/pinfold/arguments");
  char **environment = read_strings("/pinfold/environment");
  for (int i = 0; i < 2; i++) {
    must(pipe2(streams[i].pipe, O_CLOEXEC), "pipe");
    must(fcntl(streams[i].pipe[0], F_SETFL, O_NONBLOCK), "fcntl");
  }
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_ended, NULL);
  int deaths = must(signalfd(-1, &child_ended, SFD_CLOEXEC), "signalfd");
  channel_print(FRAME_STARTED, "%ld", sysconf(_SC_NPROCESSORS_ONLN));
  settle();

  pinfold_mark_named(PINFOLD_MARK_PROGRAM_BEGIN, "");
  int status = supervise(start_program(arguments, environment, streams), deaths, streams);
  pinfold_mark_named(PINFOLD_MARK_PROGRAM_END, "");

  // What the program left running could otherwise print for ever.
  kill(-1, SIGKILL);
  for (int i = 0; i < 2; i++) {
    while (forward(&streams[i])) continue;
  }
  forward_file(FRAME_PRIVATE, "/pinfold/private");
  forward_file(FRAME_MONITOR, "/pinfold/monitor.log");
  channel_print(FRAME_ENDED, "%d %d", status, kernel_complained());
  channel_power_off();
}
