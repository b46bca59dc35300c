// SPDX-License-Identifier: MIT
// Starts processes, forwards what they print, and waits for them.
#ifndef INIT_CHILDREN_H
#define INIT_CHILDREN_H

#include <sys/types.h>

// In place of a wait status.
enum { DEADLOCKED = -1, STILL_RUNNING = -2 };

void prepare_for_children(void);
pid_t start(const char *file, char **arguments, char **environment, const char *input);
// Waits until `program` ends, `server` fails or the time is over, which with -1 it never is. Sets
// *ended to the one whose wait status it returns. It may also return DEADLOCKED or STILL_RUNNING.
int supervise(pid_t program, pid_t server, int timeout_ms, pid_t *ended);
void forward_remaining_output(void);

#endif
