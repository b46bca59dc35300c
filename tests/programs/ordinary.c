// SPDX-License-Identifier: MIT
// Uses what programs take for granted on Linux, and prints 16 random bytes. Link it dynamically.
#define _GNU_SOURCE
#include <err.h>
#include <execinfo.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <mqueue.h>
#include <netdb.h>
#include <pthread.h>
#include <pty.h>
#include <pwd.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : err(1, "line %d: %s", __LINE__, #__VA_ARGS__))
#define MIB (1 << 20)

static void expect_passage(int in, int out) {
  char text[8] = "";

  EXPECT(write(in, "ping\n", 5) == 5 && read(out, text, sizeof text) == 5);
  EXPECT(!strcmp(text, "ping\n"));
}

static void talk_to(const char *host, int family) {
  struct addrinfo *found, wanted = {.ai_family = family, .ai_socktype = SOCK_STREAM};
  int server = socket(family, SOCK_STREAM, 0), client = socket(family, SOCK_STREAM, 0);

  EXPECT(getaddrinfo(host, "4000", &wanted, &found) == 0);
  EXPECT(bind(server, found->ai_addr, found->ai_addrlen) == 0 && listen(server, 1) == 0);
  EXPECT(connect(client, found->ai_addr, found->ai_addrlen) == 0);
  expect_passage(client, accept(server, NULL, NULL));
}

static void communicate(void) {
  char text[8192];
  int ends[2];

  talk_to("localhost", AF_INET);
  talk_to("localhost", AF_INET6);
  EXPECT(gethostname(text, sizeof text) == 0);
  talk_to(text, AF_INET);
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  expect_passage(ends[0], ends[1]);
  EXPECT(openpty(&ends[0], &ends[1], text, NULL, NULL) == 0);
  expect_passage(ends[0], open(text, O_RDONLY | O_NOCTTY));

  mqd_t queue = mq_open("/queue", O_CREAT | O_RDWR, 0600, NULL);
  EXPECT(mq_send(queue, "a", 1, 0) == 0 && mq_receive(queue, text, sizeof text, NULL) == 1);
  EXPECT(access("/dev/mqueue/queue", F_OK) == 0);
}

static void use_files(void) {
  char events[256];
  int watcher = inotify_init();

  EXPECT(inotify_add_watch(watcher, "/dev/shm", IN_CREATE) >= 0);
  EXPECT(shm_open("/shared", O_CREAT | O_RDWR, 0600) >= 0);
  EXPECT(read(watcher, events, sizeof events) > 0);
  EXPECT(sem_open("/semaphore", O_CREAT, 0600, 1) != SEM_FAILED);
  EXPECT(creat("/var/tmp/file", 0600) >= 0);
  EXPECT(read(open("/dev/stdin", O_RDONLY), events, 1) == 0);
  EXPECT(read(open("/proc/self/smaps", O_RDONLY), events, 1) == 1);
}

static void *leave(void *result) { pthread_exit(result); }

static void *sleep_for_ever(void *unused) {
  pause();
  return unused;
}

static void unwind(void) {
  void *result, *frames[4];
  pthread_t thread;

  EXPECT(!pthread_create(&thread, NULL, leave, frames) && !pthread_join(thread, &result));
  EXPECT(result == frames);
  EXPECT(!pthread_create(&thread, NULL, sleep_for_ever, NULL) && !pthread_cancel(thread));
  EXPECT(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
  EXPECT(backtrace(frames, 4) > 0);
}

static char *touched(char *pages, size_t bytes) {
  for (size_t at = 0; at < bytes; at += MIB) pages[at] = 1;
  return pages;
}

static char *new_pages(size_t bytes) {
  return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void count_faults(void) {
  struct perf_event_attr event = {
      .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .config = PERF_COUNT_SW_PAGE_FAULTS};
  int counter = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
  unsigned long long faults;

  touched(new_pages(8 * MIB), 8 * MIB);
  EXPECT(read(counter, &faults, sizeof faults) == sizeof faults && faults >= 8);
}

#ifdef __x86_64__
static long huge_kib(void) {
  FILE *file = fopen("/proc/self/smaps_rollup", "r");
  char line[128];
  long kib = -1;

  while (fgets(line, sizeof line, file)) sscanf(line, "AnonHugePages: %ld", &kib);
  return kib;
}

static void ask_for_huge_pages(void) {
  char *pages = new_pages(4 * MIB);

  EXPECT(huge_kib() == 0 && madvise(pages, 4 * MIB, MADV_HUGEPAGE) == 0);
  touched(pages, 4 * MIB);
  EXPECT(huge_kib() >= 2048);
}
#endif

int main(void) {
  unsigned long long random[2];

  EXPECT(getrandom(&random[0], 8, GRND_NONBLOCK) == 8);
  EXPECT(read(open("/dev/random", O_RDONLY | O_NONBLOCK), &random[1], 8) == 8);
  communicate();
  use_files();
  unwind();
  count_faults();
#ifdef __x86_64__
  ask_for_huge_pages();
#endif
  EXPECT(!syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &(unsigned){SECCOMP_RET_ERRNO}));
  EXPECT(!strcmp(getpwuid(0)->pw_name, "root") && getprotobyname("tcp"));

  // As a server does.
  EXPECT(setgid(getgrnam("nogroup")->gr_gid) == 0 && setuid(getpwnam("nobody")->pw_uid) == 0);
  EXPECT(dprintf(open("/dev/stdout", O_WRONLY), "%016llx %016llx\n", random[0], random[1]) > 0);
  EXPECT(dprintf(open("/dev/stderr", O_WRONLY), "by name, ") > 0);
  EXPECT(dprintf(open("/dev/fd/2", O_WRONLY), "by number\n") > 0);
}
