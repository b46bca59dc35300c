// SPDX-License-Identifier: MIT
// Tells a guest in which nothing can ever run again from one that sleeps.
#ifndef INIT_DEADLOCK_H
#define INIT_DEADLOCK_H

#include <poll.h>
#include <stdbool.h>

// Arranges for a SIGALRM, at which to call is_deadlocked. Each wait is twice the one before.
void schedule_deadlock_check(void);

// `watched` is what init attends to. The program may be waiting for it to empty a pipe.
bool is_deadlocked(struct pollfd *watched, int count);

// Sends a FRAME_WAITER for each thread but init and the kernel's own.
void send_waiters(void);

#endif
