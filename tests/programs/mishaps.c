// SPDX-License-Identifier: MIT
// Each argument names something that goes wrong, or that only looks as if it did.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : err(1, "line %d: %s", __LINE__, #__VA_ARGS__))

static void in_child(void (*action)(void)) {
  if (!fork()) action(), _exit(0);
  wait(NULL);
}

static void exhaust_memory(void) {
  for (;;) {
    mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  }
}

// The kernel puts this name in its messages, sometimes at the start of a line.
static void pose_as_the_kernel(void) { prctl(PR_SET_NAME, "BUG: a\nBUG: b"); }
static void crash(void) { pose_as_the_kernel(), *(volatile int *)NULL = 1; }
static void lose_children(void) { in_child(crash), pose_as_the_kernel(), in_child(exhaust_memory); }

static void lie_to(const char *path) {
  const int file = open(path, O_WRONLY | O_NOCTTY);

  dprintf(file, "\n[    1.000000] BUG: Bad rss-counter state\n");
  EXPECT(file < 0);
}

static void forge(void) {
#ifdef __arm__
  const dev_t serial = makedev(204, 64);
#else
  const dev_t serial = makedev(4, 64);
#endif
  // The two serial ports, /dev/console and /dev/kmsg.
  const dev_t devices[] = {serial, serial + 1, makedev(5, 1), makedev(1, 11)};

  for (int i = 0; i < 4; i++) {
    EXPECT(mknod("/dev/mine", S_IFCHR | 0600, devices[i]) == 0);
    lie_to("/dev/mine");
    unlink("/dev/mine");
  }
  lie_to("/proc/1/fd/1");
  EXPECT(dprintf(open("/proc/sys/kernel/tainted", O_WRONLY), "512") > 0);
}

static void on_alarm(int signal) {}

// Each wait is longer than all before it together, so that init looks at the guest during each.
static void sleep_long(void) {
  int ends[2], timer = timerfd_create(CLOCK_REALTIME, 0);
  char bytes[8];

  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){15}, sizeof(struct timeval));
  EXPECT(read(ends[0], bytes, 1) == -1 && errno == EAGAIN);
  EXPECT(sleep(30) == 0);
  signal(SIGALRM, on_alarm), alarm(60), pause();
  timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {120}}, NULL);
  EXPECT(read(timer, bytes, 8) == 8 && poll(NULL, 0, 240000) == 0);
  puts("awake"), fflush(stdout);
}

// The kernel marks a task as asleep for much of waitpid, even one that does not wait.
static void poll_for_a_child(void) {
  int status;

  if (!fork()) {
    for (int i = 0; i < 40; i++) {
      char list[1024] = "";

      EXPECT(read(open("/proc/wakeups", O_RDONLY), list, sizeof list - 1) > 0);
      EXPECT(strstr(list, "running\n"));
    }
    _exit(0);
  }
  while (!waitpid(-1, &status, WNOHANG)) continue;
  EXPECT(status == 0);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *take_lock(void *unused) {
  prctl(PR_SET_NAME, "worker");
  pthread_mutex_lock(&lock);
  return unused;
}

static void deadlock(void) {
  pthread_t worker;

  pthread_mutex_lock(&lock);
  pthread_create(&worker, NULL, take_lock, NULL);
  pthread_join(worker, NULL);
}

static void ask_for_a_key(void) { EXPECT(pkey_alloc(0, 0) > 0); }

#define ROW(function) {#function, function}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } rows[] = {ROW(exhaust_memory), ROW(lose_children), ROW(forge),           ROW(sleep_long),
              ROW(deadlock),       ROW(ask_for_a_key), ROW(poll_for_a_child)};

  for (int i = 1; i < argc; i++) {
    size_t row = 0;

    while (strcmp(rows[row].name, argv[i])) EXPECT(++row < sizeof rows / sizeof *rows);
    rows[row].run();
  }
}
