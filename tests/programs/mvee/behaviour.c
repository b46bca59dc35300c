// SPDX-License-Identifier: MIT
// Cases by name. With none named, runs all that must pass; the others must be stopped.
#include "expect.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <mvee.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <x86intrin.h>

static char *self;

// Any difference between the variants in these bytes is a divergence.
static void show(const void *data, size_t bytes) {
  const int null = open("/dev/null", O_WRONLY);

  EXPECT(write(null, data, bytes) == (ssize_t)bytes && !close(null));
}

static int status_of(pid_t child) {
  int status;

  while (waitpid(child, &status, 0) != child) EXPECT(errno == EINTR);
  return status;
}

// The leader's zone is the lowest.
static int is_leader(void) { return (uintptr_t)self >> 42 == 4; }

static void time_and_randomness(void) {
  struct timespec now;
  uint64_t values[6] = {time(NULL), __rdtsc(), getpid(), *(uint64_t *)getauxval(AT_RANDOM)};

  EXPECT(!clock_gettime(CLOCK_MONOTONIC, &now) && getrandom(&values[4], 8, GRND_INSECURE) == 8);
  values[5] = now.tv_nsec;
  EXPECT(__rdtsc() > values[1]);
  show(values, sizeof values);
}

static void heap(void) {
  char *small = calloc(1, 100000), *large = calloc(1, 1 << 20);

  large[77] = 7;
  EXPECT((large = realloc(large, 16 << 20)) && large[77] == 7 && !small[99999]);
  free(small), free(large);
}

static volatile sig_atomic_t handled, sender;

static void count_signal(int signal, siginfo_t *info, void *context) {
  handled++, sender = info->si_pid;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags) {
  EXPECT(!sigaction(
      signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, NULL));
}

static void signals(void) {
  sigset_t blocked, none;
  int ends[2];
  char byte;

  handle(SIGUSR1, count_signal, 0), handle(SIGALRM, count_signal, 0);
  EXPECT(!raise(SIGUSR1) && handled == 1 && sender == getpid());
  sigemptyset(&none), sigemptyset(&blocked), sigaddset(&blocked, SIGUSR1);
  EXPECT(!sigprocmask(SIG_BLOCK, &blocked, NULL) && !raise(SIGUSR1) && handled == 1);
  EXPECT(sigsuspend(&none) == -1 && errno == EINTR && handled == 2);
  EXPECT(!raise(SIGUSR1) && ppoll(NULL, 0, NULL, &none) == -1 && handled == 3);
  EXPECT(!raise(SIGUSR1) && handled == 3 && !sigprocmask(SIG_UNBLOCK, &blocked, NULL) &&
         handled == 4);

  // Ticks that land anywhere. The variants must see each at the same point.
  EXPECT(!pipe(ends) && !setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 500}}, NULL));
  EXPECT(read(ends[0], &byte, 1) == -1 && errno == EINTR);
  for (const int until = handled + 2; handled < until; show((void *)&handled, sizeof handled)) {
    for (volatile int i = 0; i < 20000; i++) continue;
  }
  handle(SIGALRM, count_signal, SA_RESTART);
  const pid_t child = fork();

  if (!child) _exit(usleep(30000) || write(ends[1], "x", 1) != 1);
  EXPECT(read(ends[0], &byte, 1) == 1 && !status_of(child));
  EXPECT(!setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}

static void processes(void) {
  pid_t child = fork();

  while (!child) pause();
  EXPECT(!kill(child, SIGTERM) && status_of(child) == SIGTERM);
  EXPECT(!posix_spawn(&child, self, NULL, NULL, (char *[]){self, "exit_7", NULL}, environ));
  EXPECT(status_of(child) == 7 << 8);
  // The child's SIGCHLD, which has no handler, must not cut the sleep short.
  if (!(child = fork())) _exit(0);
  EXPECT(!usleep(20000) && !status_of(child));
}

static void events(void) {
  const int set = epoll_create1(0);
  struct epoll_event event = {EPOLLIN, {.ptr = &event}}, got;
  int ends[2];

  EXPECT(!pipe(ends) && !epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event) &&
         write(ends[1], "x", 1) == 1);
  EXPECT(epoll_wait(set, &got, 1, -1) == 1 && got.data.ptr == &event);
}

// Forked workers keep a list in shared memory, with pointers, under a lock that is there too.
static void workers(void) {
  struct list {
    sem_t lock;
    struct node {
      struct node *next;
      const char *name;
    } *first, nodes[40];
    int used;
  } *list = share(-1, sizeof *list);
  pid_t children[2];
  int length = 0;

  EXPECT(!sem_init(&list->lock, 1, 1));
  for (int i = 0; i < 2; i++) {
    if ((children[i] = fork())) continue;
    for (int j = 0; j < 20; j++) {
      EXPECT(!sem_wait(&list->lock));
      list->nodes[list->used] = (struct node){list->first, self};
      list->first = &list->nodes[list->used++];
      EXPECT(!sem_post(&list->lock));
    }
    _exit(0);
  }
  EXPECT(!status_of(children[0]) && !status_of(children[1]));
  for (struct node *n = list->first; n; n = n->next) length += n->name == self;
  EXPECT(length == 40);
}

static void string_functions(void) {
  enum { BYTES = 3 * 4096 };
  static char mirror[BYTES], copy[BYTES];
  const int file = memfd_create("strings", 0);
  char *shared = (EXPECT(!ftruncate(file, BYTES)), share(file, BYTES));
  // Beyond the compiler's sight, so that it calls the library.
  static volatile size_t sizes[] = {0, 1, 7, 40, 200, 4500};

  for (size_t i = 0; i < COUNT(sizes); i++) {
    const size_t n = sizes[i], at = 4090 - i;

    for (size_t j = 0; j < n; j++) copy[j] = 'a' + (i + j * j) % 23;
    copy[n] = 0;
    for (char *p = mirror; p; p = p == mirror ? shared : NULL) {
      memset(p + at - 50, '0' + i, n), memcpy(p + at, copy, n + 1);
      EXPECT(strlen(p + at) == n && !strcmp(p + at, copy) && !memcmp(copy, p + at, n));
      EXPECT(strcmp(p + at, "{") < 0 && memchr(p + at, 0, n + 1) == p + at + n &&
             !memchr(p + at, '!', n));
      EXPECT(!n || memcmp(p + at, p + at - 1, n) > 0);
      memmove(p + at + 9, p + at, n), memmove(p + at - 20, p + at, n);
    }
    EXPECT(pread(file, copy, BYTES, 0) == BYTES && !memcmp(copy, mirror, BYTES));
  }
}

static void calls_on_shared_memory(void) {
  char *shared = share(-1, 4096);
  int ends[2];

  strcpy(shared, "/dev/null");
  EXPECT(!access(shared, R_OK) && !pipe(ends));
  EXPECT(writev(ends[1], (struct iovec[]){{"<", 1}, {shared + 5, 4}}, 2) == 5);
  EXPECT(read(ends[0], shared + 100, 5) == 5 && !strcmp(shared + 100, "<null"));
}

static sigjmp_buf recovery;
static void *volatile fault_address;

static void recover(int signal, siginfo_t *info, void *context) {
  fault_address = info->si_addr;
  siglongjmp(recovery, signal);
}

static int signal_from_writing(volatile char *to) {
  const int signal = sigsetjmp(recovery, 1);

  if (!signal) *to = 1;
  EXPECT(!signal || fault_address == to);
  return signal;
}

static void faults(void) {
  const int file = memfd_create("short", 0);
  char *shared = share(file, 2 * 4096);

  handle(SIGSEGV, recover, 0), handle(SIGBUS, recover, 0);
  EXPECT(!ftruncate(file, 4096) && !signal_from_writing(shared));
  EXPECT(signal_from_writing(shared + 4096) == SIGBUS && signal_from_writing(NULL) == SIGSEGV);
  EXPECT(!mprotect(shared, 4096, PROT_READ) && signal_from_writing(shared) == SIGSEGV &&
         *shared == 1);
  EXPECT(!munmap(shared, 4096) && signal_from_writing(shared) == SIGSEGV);
  signal(SIGSEGV, SIG_DFL);
}

static void system_v(void) {
  const int id = shmget(IPC_PRIVATE, 4096, 0600);
  volatile int *one = shmat(id, NULL, 0), *other = shmat(id, NULL, SHM_RDONLY);

  EXPECT(id >= 0 && !shmctl(id, IPC_RMID, NULL) && one != other);
  *one = 42;
  EXPECT(*other == 42 && !shmdt((void *)one) && *other == 42 && !shmdt((void *)other));
}

// Unknown to the compiler, so that it calls the library.
static volatile size_t eight = 8;

static void exit_7(void) { exit(7); }
static void crash(void) { *(volatile int *)8 = 0; }
static void leak_pointer(void) { show(&self, sizeof self); }
static void leak_key(void) { *(volatile uint64_t *)share(-1, 8) = mvee_key(); }
static void copy_key(void) { memcpy(share(-1, 8), &(uint64_t){mvee_key()}, eight); }
static void store_pointer(void) { *(char *volatile *)share(-1, 8) = self; }
static void other_call(void) { is_leader() ? getpid() : getuid(); }
static void other_read(void) { (void)((volatile char *)share(-1, 8))[is_leader()]; }
static void in_child(void) { fork() ? pause() : (leak_pointer(), 0); }
static void thread(void) { pthread_create(&(pthread_t){0}, NULL, (void *(*)(void *))exit_7, NULL); }
static void strange_call(void) { syscall(SYS_sysfs, 3); }
static void strange_request(void) { ioctl(-1, 0x7777, 0); }
static void strange_instruction(void) { _fxsave(share(-1, 4096)); }

// The leader waits in its agent for a write that the follower, which is in the monitor, never
// makes.
static void stuck(void) {
  char *shared = share(-1, 64);

  is_leader() ? (void)memset(shared, 0, eight) : (void)getpid();
}

static void never_arrive(void) {
  while (!is_leader()) __asm__ volatile("");
}

// As a stray store would, had it found the agent's buffer. Its address is first in mvee_setup.
static void touch_buffer(void) {
  volatile char **setup = dlsym(RTLD_DEFAULT, "mvee_setup");

  (*setup)[4] = 0;
}

#define CASE(name) {#name, name}
static const struct {
  const char *name;
  void (*run)(void);
} cases[] = {CASE(time_and_randomness),
             CASE(heap),
             CASE(signals),
             CASE(processes),
             CASE(events),
             CASE(workers),
             CASE(string_functions),
             CASE(calls_on_shared_memory),
             CASE(faults),
             CASE(system_v),
             {"", NULL},
             CASE(stuck),
             CASE(exit_7),
             CASE(crash),
             CASE(leak_pointer),
             CASE(leak_key),
             CASE(copy_key),
             CASE(store_pointer),
             CASE(other_call),
             CASE(other_read),
             CASE(in_child),
             CASE(thread),
             CASE(strange_call),
             CASE(strange_request),
             CASE(strange_instruction),
             CASE(never_arrive),
             CASE(touch_buffer)};

int main(int argc, char **argv) {
  int ran = 0;

  self = argv[0];
  for (size_t i = 0; i < COUNT(cases) && (argc > 1 || cases[i].run); i++) {
    if (argc == 1 || !strcmp(argv[1], cases[i].name)) cases[i].run(), ran++;
  }
  printf("%d passed\n", ran);
  return !ran;
}
