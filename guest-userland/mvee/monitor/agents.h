// SPDX-License-Identifier: MIT
// The monitor's side of the in-process agents.
#ifndef MVEE_AGENTS_H
#define MVEE_AGENTS_H

#include "monitor.h"

// The variant is at SYS_MVEE. A greeting stays a call, for all to meet at.
void on_request(struct variant *v);
void on_hello(void);
bool has_agent(void);

// Resumes those whose wait is over. Returns whether there were any.
bool wake_agents(void);
const char *describe_wait(const struct variant *v);
// At a rendezvous, all must have made the same accesses and checked each other's.
void compare_agents(void);

// After execve; before a fork; and in the monitor of the child.
void forget_agent(void), save_agent(void), inherit_agent(void);

#endif
