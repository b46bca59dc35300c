// SPDX-License-Identifier: MIT
// Meets each bug of tests/modules/sloppy in a process of its own, or with the argument "right", the
// twin of each. For each it prints the name, and the page's address.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, SLOT = 2 << 20, FIRST_ADDRESS = 0x20000000, FIRST_REQUEST = 0x100 };
enum { RIGHT = 0x1000 };

static volatile char *page;
static int device, request;

static void move_to(int core) {
  cpu_set_t set = {0};

  CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

static void ask(void) {
  if (ioctl(device, request, page)) exit(1);
}

static void ask_and_write(void) {
  ask();
  *page = 2;
}

static void ask_and_read(void) {
  ask();
  (void)*page;
}

// The parent waits without sleeping, so that its core keeps its entries.
static void ask_in_child(void) {
  const pid_t child = fork();
  if (!child) {
    move_to(1);
    usleep(5000);
    ask();
    _exit(0);
  }
  *page = 1;
  while (!waitpid(child, NULL, WNOHANG)) continue;
  *page = 2;
}

static void *write_meanwhile(void *unused) {
  move_to(1);
  *page = 1;
  usleep(15000);
  *page = 2;
  return unused;
}

static void ask_while_another_writes(void) {
  pthread_t other;

  pthread_create(&other, NULL, write_meanwhile, NULL);
  usleep(5000);
  ask();
  pthread_join(other, NULL);
}

static void ask_about_drivers_page(void) {
  mmap((void *)page, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, device, 0);
  *page = 1;
  ask();
}

static void ask_and_unmap(void) {
  ask_about_drivers_page();
  munmap((void *)page, PAGE);
}

static const struct {
  const char *name;
  void (*meet)(void);
} bugs[] = {
    {"workqueue", ask_and_write},
    {"kthread", ask_and_write},
    {"timer", ask_and_write},
    {"exit", ask_in_child},
    {"blocking", ask_while_another_writes},
    {"frame", ask_about_drivers_page},
    {"table", ask},
    {"walk-cache", ask_and_read},
    {"vmalloc", ask},
    {"pending", ask_and_unmap},
    {"architecture", ask_and_write},
};

int main(int argc, char **argv) {
  (void)argv;
  move_to(0);
  for (unsigned index = 0; index < sizeof bugs / sizeof *bugs; index++) {
    page = (char *)FIRST_ADDRESS + index * SLOT;
    request = (FIRST_REQUEST + index) | (argc > 1 ? RIGHT : 0);
    printf("%s %p\n", bugs[index].name, (void *)page);
    fflush(stdout);
    if (!fork()) {
      // The second page keeps the page table in use.
      mmap((void *)page, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
           -1, 0);
      device = open("/dev/sloppy", O_RDWR);
      *page = 1;
      bugs[index].meet();
      _exit(0);
    }
    int status;
    if (wait(&status) < 0 || status) return 1;
  }
}
