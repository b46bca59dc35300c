// SPDX-License-Identifier: MIT
// An agent is a thread that stays in a view, and so keeps its TLB entries, and acts when asked.
// It needs no rights to domain 0, unless what it is asked to do does.
#ifndef CONFORMANCE_AGENT_H
#define CONFORMANCE_AGENT_H

#include <pinfold/smv.h>
#include <semaphore.h>
#include <smv_lib.h>

#include "../check.h"

#define READ_WRITE (MEMDOM_READ | MEMDOM_WRITE)
// What peek() returns for a fault at that very address. Any other fault fails the case.
#define DENIED (-1L)

struct agent {
  int view;
  pthread_t thread;
  sem_t asked, answered;
  long (*action)(void *);
  void *argument;
  long result;
};

// In a new view, and on that core.
struct agent *agent_start(int core);
long ask(struct agent *agent, long (*action)(void *), void *argument);
void agent_stop(struct agent *agent);

long peek(struct agent *agent, const volatile int *at);
// These return true if the access went through.
bool poke(struct agent *agent, volatile int *at);
bool jump(struct agent *agent, void *code);

// Joins the view to the domain, with exactly these rights.
void give(int domain, int view, unsigned long rights);
// A page in a new domain, whose first word is `value`.
int *new_secret(int value);

// Straight to the kernel. Returns a negative errno.
long request(enum smv_request what, long a, long b, long c);

#endif
