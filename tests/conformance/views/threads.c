// SPDX-License-Identifier: MIT
// Threads, their stacks and their heaps.
#include <signal.h>
#include <stdlib.h>

#include "agent.h"

#define CROWD 1023
#define TURNS 50

static struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int turn;
  int *locals[2], *blocks[2];
} game;

static void *play(void *argument) {
  const int me = (intptr_t)argument;
  int local = 0;

  game.locals[me] = &local;
  game.blocks[me] = calloc(1, sizeof(int));
  CHECK(memdom_private_id() > 0 && memdom_query_id(&local) == memdom_private_id());
  CHECK(memdom_query_id(game.blocks[me]) == memdom_private_id());

  pthread_mutex_lock(&game.lock);
  for (; local < TURNS; local++, ++*game.blocks[me]) {
    while (game.turn % 2 != me) pthread_cond_wait(&game.changed, &game.lock);
    if (local == TURNS / 2) CHECK(read_denied(game.locals[!me]) && read_denied(game.blocks[!me]));
    game.turn++;
    pthread_cond_broadcast(&game.changed);
  }
  pthread_mutex_unlock(&game.lock);
  pthread_exit(game.blocks[me]);
}

static void *join_sibling(void *sibling) {
  void *result;

  return pthread_join(*(pthread_t *)sibling, &result) ? NULL : result;
}

// A futex on a private stack, between two threads of one view.
static void *post_it(void *semaphore) { return usleep(1000), sem_post(semaphore), NULL; }

static long wait_on_own_stack(void *unused) {
  sem_t semaphore;

  sem_init(&semaphore, true, 0);
  pthread_t helper = start_thread(post_it, (intptr_t)&semaphore);
  return sem_wait(&semaphore) || pthread_join(helper, NULL);
}

static void note_cleanup(void *flag) { *(int *)flag = 1; }

static void *sleep_for_ever(void *flag) {
  pthread_cleanup_push(note_cleanup, flag);
  pause();
  pthread_cleanup_pop(false);
  return NULL;
}

CASE(36, private_stacks,
     "joins, mutexes, condition variables and cancellation work on private stacks") {
  int *results[2], cleaned = 0;
  void *cancelled;

  CHECK(smv_main_init(true) == 0);
  pthread_t players[] = {start_thread(play, 0), start_thread(play, 1)};
  CHECK(pthread_join(start_thread(join_sibling, (intptr_t)players), (void **)&results[0]) == 0);
  CHECK(pthread_join(players[1], (void **)&results[1]) == 0);
  CHECK(ask(agent_start(1), wait_on_own_stack, NULL) == 0);
  // By now the views are gone, and their blocks are not.
  CHECK(game.turn == 2 * TURNS && *results[0] == TURNS && *results[1] == TURNS);

  pthread_t sleeper = start_thread(sleep_for_ever, (intptr_t)&cleaned);
  CHECK(pthread_cancel(sleeper) == 0 && pthread_join(sleeper, &cancelled) == 0);
  CHECK(cancelled == PTHREAD_CANCELED && cleaned);
}

static int *secret, privileged;
static atomic_int crowd_started;
static pthread_barrier_t all_alive;

static void *report_view(void *unused) {
  const long view = request(SMV_WHICH_VIEW, 0, 0, 0);

  CHECK(kernel_read_denied(secret) == (view != privileged));
  return (void *)view;
}

static void *join_crowd(void *unused) {
  void *view = report_view(NULL);

  pthread_barrier_wait(&all_alive);
  return view;
}

// Clones all the while, in the hope of the view that the master has bound for its own next thread.
static void *rival(void *unused) {
  void *own = report_view(NULL), *view;

  while (!crowd_started) {
    CHECK(pthread_join(start_thread(report_view, 0), &view) == 0 && view == own);
    usleep(10000);
  }
  return NULL;
}

CASE(37, many_views, "1,023 threads start around privileged ones, and each runs in its own view") {
  static pthread_t crowd[CROWD];
  static int views[CROWD];
  static bool seen[SMV_MAX_VIEWS];
  pthread_t chosen;
  void *view;

  CHECK(smv_main_init(true) == 0);
  give(memdom_query_id(secret = new_secret(1)), privileged = smv_create(), MEMDOM_READ);
  pthread_barrier_init(&all_alive, NULL, CROWD + 1);
  pthread_t thief = start_thread(rival, 0);

  for (int i = 0; i < CROWD; i++) {
    CHECK((views[i] = smvthread_create(NEW_SMV, &crowd[i], join_crowd, NULL)) > 0);
    if (i % 32) continue;
    CHECK(smvthread_create(privileged, &chosen, report_view, NULL) == privileged);
    CHECK(pthread_join(chosen, &view) == 0 && (intptr_t)view == privileged);
  }
  crowd_started = true;
  pthread_join(thief, NULL);
  pthread_barrier_wait(&all_alive);
  for (int i = 0; i < CROWD; i++) {
    CHECK(pthread_join(crowd[i], &view) == 0 && (intptr_t)view == views[i] && !seen[views[i]]);
    seen[views[i]] = true;
  }
}

static sem_t ended;

static void *live_briefly(void *unused) {
  void *volatile block = malloc(100);
  sigset_t fatal;

  // It ends with a signal pending, which must stay blocked.
  sigfillset(&fatal);
  pthread_sigmask(SIG_BLOCK, &fatal, NULL);
  raise(SIGPIPE);
  free(block);
  sem_post(&ended);
  return NULL;
}

static void recurse(void *depth) {
  volatile char frame[4000] = {};

  if (depth) recurse((char *)depth + frame[0]);
  frame[1]++;
}

static void *overflow(void *unused) {
  static char signal_stack[64 << 10];
  struct sigaction action;

  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  sigaction(SIGSEGV, NULL, &action);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGSEGV, &action, NULL);
  char *fault = fault_in(recurse, &action);
  CHECK(memdom_query_id(fault) == memdom_private_id());
  CHECK((uintptr_t)fault % SMV_SLOT_BYTES < SMV_GUARD_BYTES);
  return NULL;
}

CASE(107, thread_exit, "a thread's view and domain end with it, and its stack ends in a guard") {
  CHECK(smv_main_init(true) == 0);
  sem_init(&ended, false, 0);
  for (int i = 0; i < 40; i++) {
    pthread_t thread = start_thread(live_briefly, 0);

    sem_wait(&ended);
    CHECK((i % 2 ? pthread_detach(thread) : pthread_join(thread, NULL)) == 0);
  }
  CHECK(pthread_join(start_thread(overflow, 0), NULL) == 0);
  usleep(100000);
  CHECK(smv_create() == 1 && memdom_create() == 1 && smv_create() == 2 && memdom_create() == 2);
}
