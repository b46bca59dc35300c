// SPDX-License-Identifier: MIT
#include "agent.h"

#include <sys/syscall.h>

#define ELSEWHERE (-2L)

static void *serve(void *argument) {
  struct agent *self = argument;

  for (;;) {
    sem_wait(&self->asked);
    if (!self->action) return NULL;
    self->result = self->action(self->argument);
    sem_post(&self->answered);
  }
}

static long go_to_core(void *core) { return move_to((intptr_t)core), 0; }

struct agent *agent_start(int core) {
  // The domain that all agents share. Its rights outlive a view, so that a killed one can answer.
  static int post;

  if (!post) post = memdom_create();
  struct agent *agent = memdom_alloc(post, sizeof *agent);
  CHECK(agent);
  *agent = (struct agent){.view = smv_create()};
  sem_init(&agent->asked, false, 0);
  sem_init(&agent->answered, false, 0);
  CHECK(request(SMV_JOIN, post, agent->view, READ_WRITE | SMV_KEEP) == 0);
  CHECK(smvthread_create(agent->view, &agent->thread, serve, agent) == agent->view);
  ask(agent, go_to_core, (void *)(intptr_t)core);
  return agent;
}

long ask(struct agent *agent, long (*action)(void *), void *argument) {
  agent->action = action;
  agent->argument = argument;
  sem_post(&agent->asked);
  sem_wait(&agent->answered);
  return agent->result;
}

void agent_stop(struct agent *agent) {
  agent->action = NULL;
  sem_post(&agent->asked);
  CHECK(pthread_join(agent->thread, NULL) == 0);
}

static __thread int loaded;

static void load(void *at) { loaded = *(volatile int *)at; }
static void increment(void *at) { __atomic_fetch_add((int *)at, 1, __ATOMIC_RELAXED); }
static void call(void *code) { loaded = ((int (*)(void))code)(); }

static long attempt(void (*access)(void *), void *at) {
  void *fault = fault_in(access, at);

  return !fault ? loaded : fault == at ? DENIED : ELSEWHERE;
}

static long try_load(void *at) { return attempt(load, at); }
static long try_increment(void *at) { return loaded = 0, attempt(increment, at); }
static long try_call(void *code) { return attempt(call, code); }

static long outcome(struct agent *agent, long (*action)(void *), const volatile void *at) {
  long result = ask(agent, action, (void *)at);

  CHECK(result != ELSEWHERE);
  return result;
}

long peek(struct agent *agent, const volatile int *at) { return outcome(agent, try_load, at); }
bool poke(struct agent *agent, volatile int *at) { return outcome(agent, try_increment, at) == 0; }
bool jump(struct agent *agent, void *code) { return outcome(agent, try_call, code) == 42; }

void give(int domain, int view, unsigned long rights) {
  CHECK(smv_join_domain(domain, view) == 0 && memdom_priv_mod(domain, view, rights) == 0);
}

int *new_secret(int value) {
  int *secret = memdom_alloc(memdom_create(), PAGE);

  CHECK(secret);
  *secret = value;
  return secret;
}

long request(enum smv_request what, long a, long b, long c) {
  long result = syscall(SYS_prctl, PR_SMV, (long)what, a, b, c);

  return result == -1 ? -errno : result;
}
