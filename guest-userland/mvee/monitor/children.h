// SPDX-License-Identifier: MIT
// New processes and new programs.
#ifndef MVEE_CHILDREN_H
#define MVEE_CHILDREN_H

#include "monitor.h"

// Makes this process the first monitor. The variants get this signal mask.
void start_program(char **command, const sigset_t *mask);

// Handlers of the table of calls.
void on_fork(void), on_clone(void), on_execve(void), on_wait(void);

#endif
