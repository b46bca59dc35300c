// SPDX-License-Identifier: MIT
// The program's threads take turns, and every variant has the same turns. So all variants see their
// threads synchronise in the leader's order, whatever the program and its libraries use for that.
//
// A turn ends where all variants are at one point: while the leader sleeps in a system call, at the
// entry of a call, or in a loop that waits for another thread. The monitor has a stack for each
// thread, so its own code waits where that thread does.
#ifndef MVEE_THREADS_H
#define MVEE_THREADS_H

#include "monitor.h"

// Whether the process has more than one, or has had since it was forked or made execve.
bool has_threads(void);
// After those two, only the calling thread is left.
void forget_threads(void);
// The first thread's end is to clear the word that this argument, from 0, points to.
void note_words_to_clear(int index);
// Whether it is alive, and does not block the signal.
bool first_thread_takes(int signal);

// Handlers of the table of calls. The first takes a clone with CLONE_THREAD.
void on_new_thread(void), on_exit_call(void), on_set_tid_address(void);

// The leader is in a call. Returns once it has stopped again.
void let_others_run_while_asleep(void);
// All variants are at the entry of a call.
void end_turn_if_long(void);
// For each tick. `has_stopped` says whether any variant has, since the last one.
void end_turn_if_spinning(bool has_stopped);

// spinning.c. All variants run. If they are in a loop that changes nothing, this stops them at one
// instruction of it, and returns true.
bool catch_spinning(void);

#endif
