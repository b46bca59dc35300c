// SPDX-License-Identifier: MIT
// New processes and new programs.
#ifndef MVEE_CHILDREN_H
#define MVEE_CHILDREN_H

#include "monitor.h"

// Makes this process the first monitor. The variants get this signal mask.
void start_program(char **command, const sigset_t *mask);

// All that the program inherited, but for standard error. The reader of a pipe then sees its end
// when the program closes it.
void close_programs_files(void);

// Handlers of the table of calls.
void on_fork(void), on_clone(void), on_execve(void), on_wait(void);

#endif
