// SPDX-License-Identifier: MIT
// One view tries to read a variable of the main thread's, and a block and a local of another
// thread's. It prints which it reached. The argument names something that the master does first.
#define _GNU_SOURCE
#include <assert.h>
#include <malloc.h>
#include <smv_lib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <threads.h>
#include <unistd.h>

// Descriptors are all that the threads are sure to share.
enum { PLACES_IN = 10, PLACES_OUT, SCRATCH_IN, SCRATCH_OUT };

static int global;
static const char *way;

static int asked(const char *name) { return !strcmp(way, name); }

static void *own(void *block) {
  int local, *places[] = {&global, block ?: valloc(1), &local};

  assert(write(PLACES_OUT, places, sizeof places) == sizeof places);
  for (;;) pause();
}

static int own_in_c11(void *block) { return !own(block); }

static void *allocate(void *unused) { return malloc(1); }

static void *peek(void *unused) {
  static const char *const names[] = {"main", "heaps", "stacks"};
  int *places[3];

  assert(read(PLACES_IN, places, sizeof places) == sizeof places);
  for (int i = 0; i < 3; i++) {
    if (write(SCRATCH_OUT, places[i], 1) == 1) puts(names[i]);
  }
  return NULL;
}

static void open_pipe(int first) {
  int ends[2];

  assert(!pipe(ends) && dup2(ends[0], first) >= 0 && dup2(ends[1], first + 1) >= 0);
}

static void grant(int domain, int view, int rights) {
  assert(!smv_join_domain(domain, view) && !memdom_priv_add(domain, view, rights));
}

static void start_owner(int view, void *block) {
  static char stack[1 << 17] __attribute__((aligned(64)));
  pthread_attr_t attributes;
  pthread_t thread;

  if (asked("given-stack")) {
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    assert(!pthread_create(&thread, &attributes, own, block));
  } else if (asked("c11")) {
    assert(thrd_create(&(thrd_t){0}, own_in_c11, NULL) == thrd_success);
  } else {
    assert(smvthread_create(view, &thread, own, asked("in-view-0") ? NULL : block) == view);
  }
}

int main(int argc, char **argv) {
  int *places[3];
  pthread_t thread;
  void *block;

  way = argv[1];
  open_pipe(PLACES_IN);
  open_pipe(SCRATCH_IN);
  assert(!smv_main_init(!strstr(way, "main")));
  const int owner = smv_create(), peeker = smv_create();

  assert(smvthread_create(owner, &thread, allocate, NULL) == owner);
  assert(!pthread_join(thread, &block));
  start_owner(asked("in-view-0") ? 0 : owner, asked("valloc") ? NULL : block);
  assert(read(PLACES_IN, places, sizeof places) == sizeof places);
  assert(write(PLACES_OUT, places, sizeof places) == sizeof places);

  assert(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}));
  if (asked("read-main")) grant(0, peeker, MEMDOM_READ);
  if (asked("allocate-in-main")) grant(0, peeker, MEMDOM_ALLOCATE);
  if (asked("home")) grant(memdom_query_id(block), peeker, MEMDOM_WRITE);
  if (asked("own-home")) grant(memdom_query_id(block), owner, MEMDOM_EXECUTE);
  assert(smvthread_create(peeker, &thread, peek, NULL) == peeker && !pthread_join(thread, NULL));
  // What has been reached stays so.
  if (asked("read-main")) assert(!smv_leave_domain(0, peeker));
}
